# A business, as files. This one is an invented shop: replace its texts and products with your own.
# After a change, run `atende apply` on this folder. It lists what differs from the server, and asks.
# To use a block that is commented out, remove the "# " from each of its lines.

customer:
  id: loja
  name: "Loja"
  locale: pt-BR
  time_zone: America/Sao_Paulo
  # Its own model, in place of the server's. This needs `credentials`, below.
  # model: {provider: openai, model: gpt-4o-mini, credential: OpenAI}
  # Its own wording, in place of atende's.
  # texts:
  #   dont_know: Não tenho essa informação. Ligue para a loja, que a gente ajuda.
  #   handing_off: Um momento, vou chamar alguém da loja.

# What agents answer from: text, Markdown, HTML, PDF or DOCX. A document that leaves this list is deleted.
documents:
  # Anyone who talks to the business may be answered from a public document.
  - title: Horários e endereço
    file: documentos/horarios.md
    visibility: public
  - title: Entregas, trocas e pagamento
    file: documentos/entregas.md
    visibility: public
  # Only the business's own staff see an internal one.
  - title: Descontos que a equipe pode dar
    file: documentos/descontos.md
    visibility: internal

# Tables of records. `leads` and `tickets` always exist.
collections:
  - name: produtos
    description: Produtos e preços
    # With `public` anyone reads it, with `own` each person has their own records, and `none` is for the staff.
    end_user_access: public
    # A JSON Schema. End users see only the fields that it declares, so add a new column here too.
    schema:
      type: object
      properties:
        codigo: {type: string}
        nome: {type: string}
        # To keep words such as "Sob consulta" among the prices, write `type: [number, string]`.
        preco: {type: number}

# CSV, XLSX or XLS files that fill the collections. A row updates the record that has its key; none is deleted.
imports:
  - collection: produtos
    file: dados/produtos.csv
    key_column: Código

# Where people write from. A platform posts their messages to /turns/ID.
channels:
  - id: site
    name: Site
    kind: web
  # A second channel, for the router below.
  # - id: whatsapp
  #   name: WhatsApp
  #   kind: whatsapp
  #   # With a connector, atende itself talks to a real number; see docs/whatsapp.md.
  #   # connector:
  #   #   type: whatsapp_cloud
  #   #   phone_number_id: "106540000000000"
  #   #   access_token: ${WHATSAPP_TOKEN}
  #   #   app_secret: ${WHATSAPP_APP_SECRET}
  #   #   verify_token: ${WHATSAPP_VERIFY_TOKEN}

# Who answers. `apply` publishes each change, and `active` gives the agent its channel.
agents:
  - name: Atendente
    channel: Site
    active: true
    # With `assisted`, a person approves each answer before it goes out.
    mode: automatic
    instructions: |
      Você atende os clientes da loja, com simpatia e em poucas frases.
      Ajude com produtos, preços, horários, entregas e trocas. Nunca prometa um desconto.
  # The members of the router below, which activates them.
  # - name: Vendas
  #   channel: WhatsApp
  #   instructions: Você apresenta os produtos e os preços.
  # - name: Suporte
  #   channel: WhatsApp
  #   instructions: Você ajuda quem já comprou, com entregas e trocas.

# A router gives each conversation to one of several agents. This one needs the channel and the members above.
# The local classifier learns from the examples, and does best with ten or more for each member.
# routers:
#   - name: Recepção
#     channel: WhatsApp
#     active: true
#     classifier: {provider: local}
#     fallback_agent: Suporte
#     members:
#       - agent: Vendas
#         intent_name: vendas
#         intent_description: Conhecer produtos e preços, ou comprar.
#         examples: ["quanto custa a caneca?", "vocês têm mochila?", "quero comprar um caderno"]
#       - agent: Suporte
#         intent_name: suporte
#         intent_description: Entregas, trocas e problemas com um pedido.
#         examples: ["meu pedido não chegou", "quero trocar um produto", "a caneca veio quebrada"]

# A provider's key. ${NAME} is read from the environment, so that this file holds no secret.
# credentials:
#   - name: OpenAI
#     provider: openai
#     api_key: ${OPENAI_API_KEY}

# Where atende posts events, signed. `apply` prints a new webhook's secret once.
# webhooks:
#   - url: https://example.com/atende
#     events: [handoff.requested, message.outbound]

# Your own systems, as an MCP server. Its tools become actions, such as `pedidos.consultar_pedido`.
# A tool counts as an outside effect unless it is read-only, and end users reach only those opened to them.
# tool_servers:
#   - name: pedidos
#     url: https://example.com/mcp
#     headers: {Authorization: "Bearer ${PEDIDOS_TOKEN}"}
#     read_only_tools: [consultar_pedido]
#     end_user_tools: [consultar_pedido]
