direct: true
now: 2026-03-10T10:00
turns:
- say: me passa o e-mail do Heitor Vieira
  confirm: true
  expect:
    contains: [heitor.vieira@example.com]
    asks: false
expect_changes: []
