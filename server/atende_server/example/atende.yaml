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

channels:
  - name: WhatsApp
    kind: whatsapp

agents:
  - name: Vendas
    channel: WhatsApp
    instructions: Você apresenta os planos da Ipê Saúde, com preços e carências, e anota pedidos de cotação.
  - name: Suporte
    channel: WhatsApp
    instructions: Você ajuda quem já tem plano com rede credenciada, carteirinha, autorizações e chamados.
  - name: Financeiro
    channel: WhatsApp
    instructions: Você cuida de boletos, pagamentos, reembolsos e cancelamentos. Nunca prometa um desconto.

routers:
  # The local classifier learns from these examples, and needs no key.
  - name: Recepção
    channel: WhatsApp
    active: true
    classifier: {provider: local}
    fallback_agent: Suporte
    members:
      - agent: Vendas
        intent_name: vendas
        intent_description: Conhecer, comparar, cotar ou contratar um plano de saúde.
        examples:
          - quanto custa o plano Essencial?
          - quero contratar um plano de saúde
          - qual a diferença entre o Conforto e o Premium?
          - preciso de uma cotação para quatro pessoas
          - vocês têm plano para empresa?
          - qual é o plano mais barato?
          - se eu fechar hoje, qual é a carência para parto?
          - queria fazer um convênio pra minha mãe
          - quais planos vocês vendem?
          - quero mudar para um plano melhor
      - agent: Suporte
        intent_name: suporte
        intent_description: Usar o plano que já se tem, como rede credenciada, carteirinha, autorizações e chamados.
        examples:
          - perdi minha carteirinha
          - quais hospitais atendem o meu plano?
          - como está o meu chamado?
          - meu exame não foi autorizado
          - não consigo entrar no aplicativo
          - preciso de um cardiologista credenciado
          - a clínica recusou o meu convênio
          - quero abrir uma reclamação
          - tenho um protocolo e ninguém me respondeu
          - como atualizo o meu endereço?
      - agent: Financeiro
        intent_name: financeiro
        intent_description: Boletos, pagamentos, cobranças, reembolsos e cancelamento.
        examples:
          - preciso da segunda via do boleto
          - posso pagar por Pix?
          - fui cobrado duas vezes
          - como peço o reembolso de uma consulta?
          - meu reembolso ainda não caiu
          - quero mudar o dia do vencimento
          - minha mensalidade está atrasada
          - por que a fatura aumentou este mês?
          - quero cancelar o meu plano
          - preciso do informe para o imposto de renda
