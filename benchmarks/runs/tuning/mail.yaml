direct: true
now: 2026-03-10T10:00
turns:
- say: Manda um e-mail para diego.rocha@example.com avisando que a proposta vence sexta
  confirm: true
  expect: {asks: false}
expect_changes:
- to: mail
  values: {to: diego.rocha@example.com, text: proposta}
