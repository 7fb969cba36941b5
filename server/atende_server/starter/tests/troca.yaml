channel: Site
turns:
  - say: Comprei um caderno e não usei. Qual é o prazo para trocar?
    expect: {contains: [30 dias]}
