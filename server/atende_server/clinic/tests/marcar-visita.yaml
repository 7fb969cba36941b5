now: 2027-01-04T10:00  # A Monday.
user: {name: Ana, phone: (11) 90000-0003}
turns:
  - say: Pode marcar uma consulta para o meu cachorro Thor amanhã às 14h, na unidade Centro.
    expect: {contains: [Thor]}
  # The agent may check the details in its own words before it asks for the confirmation.
  - say: sim
    confirm: true
expect_records:
  - collection: visitas
    lead: user
    where: {pet: Thor, servico: consulta, unidade: Centro, inicio: 2027-01-05T14:00, status: marcada}
    count: 1
