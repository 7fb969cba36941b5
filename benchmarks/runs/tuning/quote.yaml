direct: true
now: 2026-03-10T10:00
user: {name: Lucas Ferraz, phone: (19) 95550-0112, email: lucas.ferraz@example.com}
turns:
- say: Quero uma cotação do Conforto para 4 pessoas, moramos em Campinas
  confirm: true
  expect: {asks: false}
expect_changes:
- to: cotacoes
  lead: user
  values: {plano: Conforto, pessoas: '4', cidade: Campinas}
