direct: true
now: 2026-03-10T10:00
turns:
- say: Marca o chamado 4103 como resolvido
  confirm: true
  expect: {asks: false}
expect_changes:
- to: tickets
  of: {protocol: '4103'}
  values: {status: resolvido}
