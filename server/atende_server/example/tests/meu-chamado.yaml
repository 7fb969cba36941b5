user: {name: Ana Souza, phone: (11) 95550-0101}
turns:
  - say: Como está o meu chamado 4101?
    # The staff's notes on a ticket are not for its owner.
    expect: {agent: Suporte, contains: [aberto], not_contains: [extraviada]}
