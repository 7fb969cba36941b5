direct: true
now: 2026-03-10T10:00
turns:
- say: Do que se trata o chamado 4105?
  confirm: true
  expect:
    contains: [ressonância|joelho]
    asks: false
expect_changes: []
