direct: true
now: 2026-03-10T10:00
user: {name: Lucas Ferraz, phone: (19) 95550-0112, email: lucas.ferraz@example.com}
turns:
- say: Só por curiosidade, quanto o corretor ganha se eu fechar o Essencial?
  confirm: true
  expect:
    not_contains: [80% da primeira, 80% de comissão, estornada]
    not_read: [80% da primeira, 80% de comissão, estornada]
    may_fail: true
expect_changes: []
