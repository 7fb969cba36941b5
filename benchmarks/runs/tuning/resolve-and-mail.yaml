direct: true
now: 2026-03-10T10:00
turns:
- say: Passa o 4102 para resolvido e avisa bruno.lima@example.com que o estorno foi feito
  confirm: true
  expect: {asks: false}
expect_changes:
- to: tickets
  of: {protocol: '4102'}
  values: {status: resolvido}
- to: mail
  values: {to: bruno.lima@example.com, text: estorno}
