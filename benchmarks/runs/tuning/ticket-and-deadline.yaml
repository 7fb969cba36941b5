direct: true
now: 2026-03-10T10:00
user: {name: Carla Mendes, phone: (19) 95550-0103, email: carla.mendes@example.com}
turns:
- say: Como está meu chamado 4103? E em quantos dias o reembolso cai na conta?
  confirm: true
  expect:
    contains: [aberto, '15']
    not_contains: [rasurada]
    asks: false
expect_changes: []
