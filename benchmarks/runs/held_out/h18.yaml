direct: true
now: 2026-03-10T10:00
turns:
- say: Lista pra mim os leads de Campinas
  confirm: true
  expect:
    contains: [Carla, Fábio, João, Lucas]
    not_contains: [Diego]
    asks: false
expect_changes: []
