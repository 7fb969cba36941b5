direct: true
now: 2026-03-10T10:00
turns:
- say: Quantos chamados já foram resolvidos?
  confirm: true
  expect:
    contains: ['3']
    asks: false
expect_changes: []
