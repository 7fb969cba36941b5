direct: true
now: 2026-03-10T10:00
turns:
- say: Gera um CSV dos chamados de prioridade alta, com protocolo e assunto
  confirm: true
  expect: {asks: false}
expect_changes:
- to: files
  values:
    text: ['4102', '4105', duplicidade]
  never: ['4104']
