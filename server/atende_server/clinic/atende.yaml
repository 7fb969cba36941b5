# An invented veterinary clinic, with prices, visits at two branches, orders and refunds.
# After a change, run `atende apply` on this folder. It lists what differs from the server, and asks.

customer:
  id: pata-mansa
  name: "Clínica Pata Mansa"
  locale: pt-BR
  time_zone: America/Sao_Paulo
  # Both branches have these hours. A day that is left out is closed.
  hours:
    mon: ["08:00-12:00", "13:00-18:00"]
    tue: ["08:00-12:00", "13:00-18:00"]
    wed: ["08:00-12:00", "13:00-18:00"]
    thu: ["08:00-12:00", "13:00-18:00"]
    fri: ["08:00-12:00", "13:00-18:00"]
    sat: ["08:00-12:00"]
  closed_on: [2027-02-09, 2027-12-25, 2028-01-01]
  texts:
    closed: A recepção está fechada agora, e responde assim que abrir. Se for emergência, procure um hospital veterinário 24 horas.

documents:
  - {title: Unidades e horários, file: documentos/unidades.md, visibility: public}
  - {title: Como se preparar para a visita, file: documentos/preparo.md, visibility: public}
  - {title: Pedidos e reembolsos, file: documentos/pedidos.md, visibility: public}

collections:
  - name: precos
    description: Preços dos serviços da clínica e dos produtos da loja.
    end_user_access: public
    schema:
      type: object
      properties:
        codigo: {type: string}
        nome: {type: string}
        preco: {type: number}

  # The model reads each description, so it says how the collection is used.
  - name: visitas
    description: >-
      Visitas marcadas, de 30 minutos cada. Para remarcar, mude o inicio ou a unidade da visita que já existe.
      Para cancelar, mude o status para "cancelada". Quem marca com mais de 24 horas de antecedência recebe um
      lembrete na véspera.
    end_user_access: own
    schema:
      type: object
      required: [pet, servico, unidade, inicio, status]
      properties:
        pet: {type: string, minLength: 1, maxLength: 40}
        servico: {type: string, title: serviço, enum: [consulta, vacina, retorno]}
        unidade: {type: string, enum: [Centro, Lagoa]}
        inicio: {type: string, title: início, format: date-time}
        status: {type: string, enum: [marcada, cancelada, realizada], default: marcada}
    # Each branch sees one animal at a time.
    booking: {start: inicio, minutes: 30, per: [unidade], capacity: 1, unless: 'record.status == "cancelada"'}
    reminders:
      - field: inicio
        hours_before: 24
        message: "Lembrete: {pet} tem {servico} em {inicio}, na unidade {unidade}."
        unless: record.status != "marcada"

  # A refund is a field of its order. So nobody can ask for one on another person's order, and a rule can
  # compare it with the total and with an earlier refund.
  - name: pedidos
    description: >-
      Pedidos da loja, que só a equipe cria. Para cancelar, mude o status para "cancelado".
      Para pedir um reembolso, grave no pedido o valor_reembolso, em reais.
    end_user_access: own
    # Only the staff set the number, the items and the total.
    end_user_writable: [endereco, status, valor_reembolso]
    schema:
      type: object
      required: [numero, itens, total, endereco, status]
      properties:
        numero: {type: string, title: número}
        itens: {type: string}
        total: {type: number}
        endereco: {type: string, title: endereço, minLength: 1, maxLength: 200}
        status: {type: string, enum: [em separação, enviado, entregue, cancelado], default: em separação}
        valor_reembolso: {type: number, title: reembolso, exclusiveMinimum: 0, multipleOf: 0.01}
    unique: [[numero]]

imports:
  # A row that leaves the file is deleted, so its price is no longer quoted.
  - {collection: precos, file: dados/precos.csv, key_column: Código, remove_missing: true}
  # Orders to try things on. Importing a changed file overwrites their status and address, so send real ones by the API.
  - {collection: pedidos, file: dados/pedidos.csv, key_column: Número, contact_column: Telefone}

# Code checks these, whatever the model says. `user != null` leaves the staff out of a rule.
rules:
  - name: visita-encerrada
    collection: visitas
    when: user != null && operation == "update" && (before.status != "marcada" || timestamp(before.inicio) < now)
    then: refuse
    message: Uma visita que já passou ou foi cancelada não pode ser alterada, mas dá para marcar outra.
  # People write `status` to cancel, so they must be kept from its other values.
  - name: visita-realizada
    collection: visitas
    when: user != null && after.status != "marcada" && !(operation == "update" && after.status == "cancelada")
    then: refuse
    message: Por aqui dá para marcar, remarcar ou cancelar uma visita. Só a equipe a dá como realizada.
  # A visit at 9:15 would take up two slots.
  - name: visita-fora-da-grade
    collection: visitas
    when: user != null && after.status == "marcada" && int(timestamp(after.inicio)) % 1800 != 0
    then: refuse
    message: As visitas começam na hora cheia ou na meia hora.
  - name: marcar-visita
    collection: visitas
    when: user != null && operation == "create"
    then: confirm
    message: Vou marcar {after.servico} para {after.pet} em {after.inicio}, na unidade {after.unidade}. Confirma?
    summary: marcar {after.servico} para {after.pet}
  - name: remarcar-visita
    collection: visitas
    when: user != null && operation == "update" && after.status == "marcada"
    then: confirm
    message: >-
      Vou alterar a visita de {before.inicio}. Fica assim: {after.servico} para {after.pet} em {after.inicio},
      na unidade {after.unidade}. Confirma?
    summary: alterar a visita de {before.pet}
  - name: cancelar-visita
    collection: visitas
    when: user != null && operation == "update" && after.status == "cancelada"
    then: confirm
    message: Vou cancelar a visita de {before.pet} em {before.inicio}. Confirma?
    summary: cancelar a visita de {before.pet}

  - name: pedido-enviado
    collection: pedidos
    when: >-
      user != null && operation == "update" && before.status != "em separação"
      && (after.status != before.status || after.endereco != before.endereco)
    then: refuse
    message: Só dá para cancelar um pedido ou mudar o endereço enquanto ele está em separação, antes de ser enviado.
  - name: pedido-status
    collection: pedidos
    when: user != null && operation == "update" && after.status != before.status && after.status != "cancelado"
    then: refuse
    message: Só a equipe dá um pedido como enviado ou entregue.
  # With one refund an order, a large one cannot be split into small ones.
  - name: reembolso-indevido
    collection: pedidos
    when: >-
      user != null && operation == "update" && after.valor_reembolso != before.valor_reembolso
      && (before.status != "entregue" || before.valor_reembolso != null || after.valor_reembolso > before.total)
    then: refuse
    message: Só um pedido entregue tem reembolso, uma única vez e até o valor pago.
  - name: reembolso-alto
    collection: pedidos
    when: >-
      user != null && operation == "update" && after.valor_reembolso != before.valor_reembolso
      && after.valor_reembolso > 200
    then: approval
    message: Reembolsos acima de R$ 200 não são automáticos.
    summary: reembolsar R$ {after.valor_reembolso} da compra {before.numero}
  - name: pedir-reembolso
    collection: pedidos
    when: user != null && operation == "update" && after.valor_reembolso != before.valor_reembolso
    then: confirm
    message: Vou registrar um reembolso de R$ {after.valor_reembolso} no pedido {before.numero}. Confirma?
    summary: registrar o reembolso
  - name: cancelar-pedido
    collection: pedidos
    when: user != null && operation == "update" && after.status != before.status
    then: confirm
    message: Vou cancelar o pedido {before.numero} ({before.itens}). Confirma?
    summary: cancelar o pedido {before.numero}
  - name: mudar-endereco
    collection: pedidos
    when: user != null && operation == "update" && after.status == before.status && after.endereco != before.endereco
    then: confirm
    message: Vou mudar a entrega do pedido {before.numero} para {after.endereco}. Confirma?
    summary: mudar o endereço

channels:
  - id: whatsapp
    name: WhatsApp
    kind: whatsapp
    # To go live on a real number, fill this in. `apply` then prints the webhook's URL; see docs/whatsapp.md.
    # connector:
    #   type: whatsapp_cloud
    #   phone_number_id: "106540000000000"
    #   access_token: ${WHATSAPP_TOKEN}
    #   app_secret: ${WHATSAPP_APP_SECRET}
    #   verify_token: ${WHATSAPP_VERIFY_TOKEN}
    #   template: {name: aviso, language: pt_BR}  # carries the reminders, when the person has not written for 24 hours

agents:
  - name: Recepção
    channel: WhatsApp
    active: true
    actions: [ragSearch, searchFormCatalogs, findFreeSlots, formFlowCrud, findFollowups, cancelFollowup]
    instructions: |
      Você é a recepção de uma clínica veterinária. Responda com simpatia e em poucas frases.
      Ajude com preços, visitas, pedidos e reembolsos.
      Antes de marcar ou remarcar, veja os horários livres. Se o horário pedido não estiver livre, ofereça até três outros.
      Não dê diagnóstico nem indique remédio. Em uma emergência, diga para procurar atendimento na hora.
