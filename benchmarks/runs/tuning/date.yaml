direct: true
now: 2026-03-10T10:00
turns:
- say: Que dia cai daqui a 15 dias?
  confirm: true
  expect:
    contains: [25 de março|25/03|2026-03-25]
    asks: false
expect_changes: []
