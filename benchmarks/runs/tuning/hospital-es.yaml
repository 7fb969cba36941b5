direct: true
now: 2026-03-10T10:00
user: {name: Inés Molina, phone: (11) 95550-0109, email: ines.molina@example.com}
turns:
- say: ¿Qué hospital tiene urgencias las 24 horas?
  confirm: true
  expect:
    contains: [Jacarandá]
    asks: false
expect_changes: []
