direct: true
now: 2026-03-10T10:00
user: {name: João Batista, phone: (19) 95550-0110, email: joao.batista@example.com}
turns:
- say: quanto tá o Odonto Plus?
  confirm: true
  expect:
    contains: ['74']
    asks: false
expect_changes: []
