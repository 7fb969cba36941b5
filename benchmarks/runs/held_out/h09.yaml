direct: true
now: 2026-03-10T10:00
user: {name: Elisa Prado, phone: (11) 95550-0105, email: elisa.prado@example.com}
turns:
- say: alguma novidade do 4104? abri semana passada
  confirm: true
  expect:
    contains: [resolvid*]
    not_contains: [certidão]
    asks: false
expect_changes: []
