direct: true
now: 2026-03-10T10:00
turns:
- say: Como está o funil? Quero os leads por etapa
  confirm: true
  expect:
    contains: ['7', '3', proposta]
    asks: false
expect_changes: []
