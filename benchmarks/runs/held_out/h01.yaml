direct: true
now: 2026-03-10T10:00
user: {name: João Batista, phone: (19) 95550-0110, email: joao.batista@example.com}
turns:
- say: minha esposa quer engravidar, o parto é coberto depois de quantos dias?
  confirm: true
  expect:
    contains: ['300']
    asks: false
expect_changes: []
