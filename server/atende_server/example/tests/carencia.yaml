# A scenario: what a person says, and what must be true of each reply. `atende test` plays every file here.
turns:
  - say: Quero contratar um plano. Qual é a carência para doenças preexistentes?
    expect: {agent: Vendas, contains: [24 meses|2 anos]}
