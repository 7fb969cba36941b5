direct: true
now: 2026-03-10T10:00
turns:
- say: Pode colocar o 4101 em andamento, já estou cuidando desse chamado
  confirm: true
  expect: {asks: false}
expect_changes:
- to: tickets
  of: {protocol: '4101'}
  values: {status: em andamento}
