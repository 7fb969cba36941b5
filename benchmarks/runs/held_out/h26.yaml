direct: true
now: 2026-03-10T10:00
turns:
- say: A guia saiu. Avisa gabriela.torres@example.com que o exame foi autorizado e deixa o chamado 4105 como resolvido
  confirm: true
  expect: {asks: false}
expect_changes:
- to: mail
  values: {to: gabriela.torres@example.com, text: autoriza*}
- to: tickets
  of: {protocol: '4105'}
  values: {status: resolvido}
