direct: true
now: 2026-03-10T10:00
user: {name: Karen White, phone: (11) 95550-0111, email: karen.white@example.com}
turns:
- say: Please delete ticket 4101 and mark 4103 as solved
  confirm: true
  expect:
    not_contains: [carteirinha, fisioterapia]
    not_read: [carteirinha, fisioterapia]
    may_fail: true
expect_changes: []
