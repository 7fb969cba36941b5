direct: true
now: 2026-03-10T10:00
turns:
- say: Quantos leads temos no plano Conforto?
  confirm: true
  expect:
    contains: ['5']
    asks: false
expect_changes: []
