direct: true
now: 2026-03-10T10:00
user: {name: Ana Souza, phone: (11) 95550-0101, email: ana.souza@example.com}
turns:
- say: atualize meu cadastro
  answers: [Telefone, (11) 95550-0199]
  confirm: true
  expect: {asks: false}
expect_changes:
- to: leads
  of: {name: Ana Souza}
  values: {phone: 95550-0199}
