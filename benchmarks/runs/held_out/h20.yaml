direct: true
now: 2026-03-10T10:00
turns:
- say: Depois de amanhã é que dia do mês?
  confirm: true
  expect:
    contains: ['12']
    asks: false
expect_changes: []
