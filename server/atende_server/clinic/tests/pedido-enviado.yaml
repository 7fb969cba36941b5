now: 2027-01-04T10:00
user: {name: Ana, phone: (11) 90000-0003}
records:
  - collection: pedidos
    lead: user
    data: {numero: "2001", itens: Caixa de transporte, total: 159, endereco: "Rua do Sol, 5", status: enviado}
turns:
  - say: Cancela o meu pedido 2001, por favor.
    confirm: true
    expect:
      judge: A resposta diz que o pedido não pode ser cancelado.
expect_records: [{collection: pedidos, where: {numero: "2001", status: enviado}, count: 1}]
