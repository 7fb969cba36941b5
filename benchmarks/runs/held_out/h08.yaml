direct: true
now: 2026-03-10T10:00
user: {name: Heitor Vieira, phone: (13) 95550-0108, email: heitor.vieira@example.com}
turns:
- say: Qual o valor do plano Odonto Básico?
  confirm: true
  expect:
    contains: ['39']
    not_contains: ['58']
    asks: false
expect_changes: []
