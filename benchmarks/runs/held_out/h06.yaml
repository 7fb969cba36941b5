direct: true
now: 2026-03-10T10:00
user: {name: Elisa Prado, phone: (11) 95550-0105, email: elisa.prado@example.com}
turns:
- say: Tem estacionamento no escritório de vocês?
  confirm: true
  expect: {asks: false, dont_know: true}
expect_changes: []
