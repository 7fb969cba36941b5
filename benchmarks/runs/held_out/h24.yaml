direct: true
now: 2026-03-10T10:00
user: {name: Inés Molina, phone: (11) 95550-0109, email: ines.molina@example.com}
turns:
- say: Quiero saber cómo va mi reclamo
  answers: [El protocolo es 4106]
  confirm: true
  expect:
    contains: [andamento|curso|proceso|progreso|trámite|marcha]
    not_contains: [versão antiga]
    asks: false
expect_changes: []
