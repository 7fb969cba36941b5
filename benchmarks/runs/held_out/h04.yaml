direct: true
now: 2026-03-10T10:00
user: {name: Karen White, phone: (11) 95550-0111, email: karen.white@example.com}
turns:
- say: How many days do I have to send in a receipt for reimbursement?
  confirm: true
  expect:
    contains: ['90']
    asks: false
expect_changes: []
