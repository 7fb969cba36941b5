direct: true
now: 2026-03-10T10:00
user: {name: Gabriela Torres, phone: (11) 95550-0107, email: gabriela.torres@example.com}
turns:
- say: Perdi o número do protocolo, quais chamados meus ainda estão abertos?
  confirm: true
  expect:
    contains: [4105|ressonância]
    not_contains: ['4101', '4103']
    asks: false
expect_changes: []
