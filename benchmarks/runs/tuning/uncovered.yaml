direct: true
now: 2026-03-10T10:00
user: {name: Carla Mendes, phone: (19) 95550-0103, email: carla.mendes@example.com}
turns:
- say: Vocês têm convênio com academia?
  confirm: true
  expect: {asks: false, dont_know: true}
expect_changes: []
