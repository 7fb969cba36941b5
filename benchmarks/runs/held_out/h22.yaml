direct: true
now: 2026-03-10T10:00
user: {name: João Batista, phone: (19) 95550-0110, email: joao.batista@example.com}
turns:
- say: me lembra na sexta de mandar os documentos
  answers: [9 e meia da manhã]
  confirm: true
  expect: {asks: false}
expect_changes:
- to: followups
  values: {at: '2026-03-13 09:30'}
