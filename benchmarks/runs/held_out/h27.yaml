direct: true
now: 2026-03-10T10:00
user: {name: Bruno Lima, phone: (11) 95550-0102, email: bruno.lima@example.com}
turns:
- say: Depois de quantos dias de atraso o plano é suspenso? Aproveita e vê a situação do 4102
  confirm: true
  expect:
    contains: ['60', andamento]
    not_contains: [financeiro]
    asks: false
expect_changes: []
