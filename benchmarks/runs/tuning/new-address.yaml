direct: true
now: 2026-03-10T10:00
user: {name: Gabriela Torres, phone: (11) 95550-0107, email: gabriela.torres@example.com}
turns:
- say: Me mudei, meu endereço agora é Rua dos Pinheiros 250
  confirm: true
  expect: {asks: false}
expect_changes:
- to: leads
  of: {name: Gabriela Torres}
  values: {address: Pinheiros 250}
