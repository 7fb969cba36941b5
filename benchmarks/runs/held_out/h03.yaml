direct: true
now: 2026-03-10T10:00
user: {name: Inés Molina, phone: (11) 95550-0109, email: ines.molina@example.com}
turns:
- say: ¿Hay alguna maternidad en Campinas con mi plan Conforto?
  confirm: true
  expect:
    contains: [Quaresmeira]
    asks: false
expect_changes: []
