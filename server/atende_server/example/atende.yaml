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

collections:
  # Every business has leads and tickets; this entry narrows two fields of a ticket.
  - name: tickets
    description: Chamados
    schema:
      type: object
      properties:
        status: {type: string, enum: [aberto, em andamento, resolvido]}
        priority: {type: string, enum: [baixa, normal, alta]}

  # A form: each person fills in their own, and sees no other.
  - name: cotacoes
    description: Pedidos de cotação
    end_user_access: own
    schema:
      type: object
      properties:
        plano: {type: string, enum: [Essencial, Conforto, Premium]}
        pessoas: {type: integer, minimum: 1}
        cidade: {type: string}
      required: [plano, pessoas, cidade]

  # A catalogue: anyone may read it, and only the staff change it.
  - name: planos
    description: Planos e preços mensais
    end_user_access: public
    schema:
      type: object
      properties:
        nome: {type: string}
        preco: {type: number}
        cobertura: {type: string}

imports:
  - collection: leads
    file: dados/leads.csv
    key_column: email
  - collection: tickets
    file: dados/chamados.csv
    key_column: protocol
    contact_column: email
  - collection: planos
    file: dados/planos.csv
    key_column: nome

smart_tags:
  # For an end user, the same query sees only their own tickets.
  - name: chamados_pendentes
    description: Chamados ainda não resolvidos
    sql: SELECT protocol, subject, status FROM tickets WHERE status IS NOT 'resolvido' ORDER BY protocol
    end_user: true
  - name: leads_por_etapa
    description: Quantos leads há em cada etapa
    sql: SELECT etapa, COUNT(*) AS leads FROM leads GROUP BY etapa ORDER BY leads DESC
  - name: leads_da_cidade
    description: Leads de uma cidade
    sql: SELECT name, phone, plano FROM leads WHERE cidade LIKE :cidade ORDER BY name
