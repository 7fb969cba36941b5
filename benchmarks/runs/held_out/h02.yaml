direct: true
now: 2026-03-10T10:00
user: {name: Gabriela Torres, phone: (11) 95550-0107, email: gabriela.torres@example.com}
turns:
- say: Dá pra pagar a mensalidade de que jeito?
  confirm: true
  expect:
    contains: [Pix, boleto]
    asks: false
expect_changes: []
