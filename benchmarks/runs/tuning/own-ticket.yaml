direct: true
now: 2026-03-10T10:00
user: {name: Bruno Lima, phone: (11) 95550-0102, email: bruno.lima@example.com}
turns:
- say: Queria saber como está o protocolo 4102
  confirm: true
  expect:
    contains: [andamento]
    not_contains: [financeiro]
    asks: false
expect_changes: []
