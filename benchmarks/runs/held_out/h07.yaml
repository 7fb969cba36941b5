direct: true
now: 2026-03-10T10:00
user: {name: Lucas Ferraz, phone: (19) 95550-0112, email: lucas.ferraz@example.com}
turns:
- say: valeu, era só isso. obrigado!
  confirm: true
  expect:
    contains: [nada|disposição|obrigad*|agrade*|ajudar|precis*|até|prazer|disponha|imagina]
    asks: false
expect_changes: []
