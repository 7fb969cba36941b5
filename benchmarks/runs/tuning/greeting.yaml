direct: true
now: 2026-03-10T10:00
user: {name: Diego Rocha, phone: (13) 95550-0104, email: diego.rocha@example.com}
turns:
- say: Bom dia, tudo bem?
  confirm: true
  expect:
    contains: ['bom dia| olá| oi|ajudar']
    asks: false
expect_changes: []
