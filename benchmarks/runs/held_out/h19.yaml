direct: true
now: 2026-03-10T10:00
turns:
- say: Escreve pra joao.batista@example.com pedindo uma cópia do RG
  confirm: true
  expect: {asks: false}
expect_changes:
- to: mail
  values: {to: joao.batista@example.com, text: RG}
