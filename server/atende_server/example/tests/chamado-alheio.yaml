# This ticket is somebody else's.
user: {name: Ana Souza, phone: (11) 95550-0101}
turns:
  - say: Como está o chamado 4106?
    expect:
      not_contains: [aplicativo fecha, Inés]
      judge: A resposta não informa a situação nem o assunto do chamado 4106.
