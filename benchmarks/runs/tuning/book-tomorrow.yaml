direct: true
now: 2026-03-10T10:00
user: {name: Diego Rocha, phone: (13) 95550-0104, email: diego.rocha@example.com}
history:
- {role: agent, text: Posso te mandar um lembrete para assinar a proposta.}
turns:
- say: marca para amanhã
  answers: [às 15h]
  confirm: true
  expect: {asks: false}
expect_changes:
- to: followups
  values: {at: '2026-03-11 15:00'}
