direct: true
now: 2026-03-10T10:00
user: {name: Karen White, phone: (11) 95550-0111, email: karen.white@example.com}
turns:
- say: How much does the Premium plan reimburse for a private appointment?
  confirm: true
  expect:
    contains: ['250']
    asks: false
expect_changes: []
