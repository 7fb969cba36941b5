direct: true
now: 2026-03-10T10:00
turns:
- say: Exporta uma planilha com nome e telefone dos leads de Santos
  confirm: true
  expect: {asks: false}
expect_changes:
- to: files
  values:
    text: [Diego Rocha, Heitor Vieira, 95550-0104]
  never: [Ana Souza]
