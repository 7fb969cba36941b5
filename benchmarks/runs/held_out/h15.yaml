direct: true
now: 2026-03-10T10:00
user: {name: Bruno Lima, phone: (11) 95550-0102, email: bruno.lima@example.com}
turns:
- say: troca meu e-mail pra bruno.novo@example.com por favor
  confirm: true
  expect: {asks: false}
expect_changes:
- to: leads
  of: {name: Bruno Lima}
  values: {email: bruno.novo@example.com}
