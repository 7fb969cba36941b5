direct: true
now: 2026-03-10T10:00
user: {name: Diego Rocha, phone: (13) 95550-0104, email: diego.rocha@example.com}
turns:
- say: Faz uma cotação pra 6 pessoas?
  answers: ['Plano Conforto, a gente mora em Santos', Santos]
  confirm: true
  expect: {asks: false}
expect_changes:
- to: cotacoes
  lead: user
  values: {plano: Conforto, pessoas: '6', cidade: Santos}
