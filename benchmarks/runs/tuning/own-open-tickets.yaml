direct: true
now: 2026-03-10T10:00
user: {name: Ana Souza, phone: (11) 95550-0101, email: ana.souza@example.com}
turns:
- say: tenho algum chamado em aberto?
  confirm: true
  expect:
    contains: [4101|carteirinha]
    not_contains: ['4103', '4105']
    asks: false
expect_changes: []
