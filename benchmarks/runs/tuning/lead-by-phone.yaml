direct: true
now: 2026-03-10T10:00
turns:
- say: De quem é o número 19 95550-0106?
  confirm: true
  expect:
    contains: [Fábio]
    asks: false
expect_changes: []
