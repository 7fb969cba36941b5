# Ipê Saúde, an invented health-plan broker. Apply it with `atende apply THIS_FOLDER`.

customer:
  id: ipe-saude
  name: Ipê Saúde Corretora
  locale: pt-BR
  time_zone: America/Sao_Paulo

documents:
  # Anyone who talks to the business may be answered from a public document.
  - title: Planos de saúde e preços
    file: documentos/planos.md
    visibility: public
  - title: Carências
    file: documentos/carencias.md
    visibility: public
  - title: Rede credenciada
    file: documentos/rede.md
    visibility: public
  - title: Reembolso
    file: documentos/reembolso.md
    visibility: public
  - title: Pagamento e cancelamento
    file: documentos/pagamento.md
    visibility: public

  # Only the business's own staff see an internal one.
  - title: Comissões e descontos dos corretores
    file: documentos/comissoes.md
    visibility: internal
