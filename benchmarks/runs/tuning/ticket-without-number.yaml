direct: true
now: 2026-03-10T10:00
turns:
- say: Sobe a prioridade daquele chamado pra alta
  answers: [É o 4106]
  confirm: true
  expect: {asks: false}
expect_changes:
- to: tickets
  of: {protocol: '4106'}
  values: {priority: alta}
