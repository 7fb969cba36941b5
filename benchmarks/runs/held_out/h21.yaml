direct: true
now: 2026-03-10T10:00
user: {name: Carla Mendes, phone: (19) 95550-0103, email: carla.mendes@example.com}
turns:
- say: Meus dados estão errados aí, preciso corrigir
  answers: [O endereço, Rua das Amoreiras 85]
  confirm: true
  expect: {asks: false}
expect_changes:
- to: leads
  of: {name: Carla Mendes}
  values: {address: Amoreiras 85}
