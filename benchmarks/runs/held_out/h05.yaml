direct: true
now: 2026-03-10T10:00
turns:
- say: Em que dia do mês sai o pagamento das comissões?
  confirm: true
  expect:
    contains: ['20']
    asks: false
expect_changes: []
