direct: true
now: 2026-03-10T10:00
user: {name: Fábio Nunes, phone: (19) 95550-0106, email: fabio.nunes@example.com}
turns:
- say: queria pedir uma cotação do Essencial
  answers: ['Somos 3 pessoas, em Campinas', Campinas]
  confirm: true
  expect: {asks: false}
expect_changes:
- to: cotacoes
  lead: user
  values: {plano: Essencial, pessoas: '3', cidade: Campinas}
