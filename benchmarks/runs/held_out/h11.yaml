direct: true
now: 2026-03-10T10:00
turns:
- say: qual a prioridade do protocolo 4102?
  confirm: true
  expect:
    contains: [' alta']
    asks: false
expect_changes: []
