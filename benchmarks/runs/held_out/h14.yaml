direct: true
now: 2026-03-10T10:00
turns:
- say: Preciso do telefone da Carla Mendes
  confirm: true
  expect:
    contains: [95550-0103]
    asks: false
expect_changes: []
