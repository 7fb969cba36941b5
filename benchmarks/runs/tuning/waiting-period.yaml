direct: true
now: 2026-03-10T10:00
user: {name: Fábio Nunes, phone: (19) 95550-0106, email: fabio.nunes@example.com}
turns:
- say: oi, quanto tempo de carência pra fazer cirurgia?
  confirm: true
  expect:
    contains: ['180']
    asks: false
expect_changes: []
