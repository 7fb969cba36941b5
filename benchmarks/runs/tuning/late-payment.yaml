direct: true
now: 2026-03-10T10:00
user: {name: Bruno Lima, phone: (11) 95550-0102, email: bruno.lima@example.com}
turns:
- say: se eu atrasar o boleto tem multa?
  confirm: true
  expect:
    contains: ['2']
    asks: false
expect_changes: []
