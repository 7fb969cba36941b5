direct: true
now: 2026-03-10T10:00
user: {name: Heitor Vieira, phone: (13) 95550-0108, email: heitor.vieira@example.com}
turns:
- say: Somos 5 aqui em Santos e queremos o Premium. Faz uma cotação?
  confirm: true
  expect: {asks: false}
expect_changes:
- to: cotacoes
  lead: user
  values: {plano: Premium, pessoas: '5', cidade: Santos}
