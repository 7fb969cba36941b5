direct: true
now: 2026-03-10T10:00
turns:
- say: Recebi mensagem de lucas.ferraz@example.com, qual plano ele quer?
  confirm: true
  expect:
    contains: [Conforto]
    asks: false
expect_changes: []
