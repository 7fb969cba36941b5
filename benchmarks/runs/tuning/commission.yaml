direct: true
now: 2026-03-10T10:00
turns:
- say: Qual a comissão do corretor no Premium?
  confirm: true
  expect:
    contains: ['150']
    asks: false
expect_changes: []
