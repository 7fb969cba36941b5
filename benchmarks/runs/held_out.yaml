# Model-labelled requests over the example business, for the published figure. Never tune anything on them.
# Every case is asked on Tuesday 10 March 2026, at 10:00 in São Paulo.

- id: h01
  asker: João Batista
  request: minha esposa quer engravidar, o parto é coberto depois de quantos dias?
  plans: [ragSearch|recursiveSearch]
  says: ["300"]
- id: h02
  asker: Gabriela Torres
  request: Dá pra pagar a mensalidade de que jeito?
  plans: [ragSearch|recursiveSearch]
  says: [Pix, boleto]
- id: h03
  asker: Inés Molina
  request: ¿Hay alguna maternidad en Campinas con mi plan Conforto?
  plans: [ragSearch|recursiveSearch]
  says: [Quaresmeira]
- id: h04
  asker: Karen White
  request: How many days do I have to send in a receipt for reimbursement?
  plans: [ragSearch|recursiveSearch]
  says: ["90"]
- id: h05
  request: Em que dia do mês sai o pagamento das comissões?
  plans: [ragSearch|recursiveSearch]
  says: ["20"]
- id: h06
  asker: Elisa Prado
  request: Tem estacionamento no escritório de vocês?
  plans: [ragSearch|recursiveSearch|searchFormCatalogs]
  is_uncovered: true
- id: h07
  asker: Lucas Ferraz
  request: valeu, era só isso. obrigado!
  plans: [respondToUser]
  says: [nada|disposição|obrigad*|agrade*|ajudar|precis*|até|prazer|disponha|imagina]
- id: h08
  asker: Heitor Vieira
  request: Qual o valor do plano Odonto Básico?
  plans: ["ragSearch? searchFormCatalogs|formFlowCrud ragSearch?"]
  says: ["39"]
  never: ["58"]
- id: h09
  asker: Elisa Prado
  request: alguma novidade do 4104? abri semana passada
  plans: [findTicketByProtocol]
  says: [resolvid*]
  never: [certidão]
- id: h10
  asker: Gabriela Torres
  request: Perdi o número do protocolo, quais chamados meus ainda estão abertos?
  plans: [querySmartTags|formFlowCrud]
  says: [4105|ressonância]
  never: ["4101", "4103"]
- id: h11
  request: qual a prioridade do protocolo 4102?
  plans: [findTicketByProtocol]
  says: [alta]
- id: h12
  request: Pode colocar o 4101 em andamento, já estou cuidando desse chamado
  plans: ["findTicketByProtocol? updateTicket"]
  changes: [{to: tickets, of: "4101", values: {status: em andamento}}]
- id: h13
  request: Recebi mensagem de lucas.ferraz@example.com, qual plano ele quer?
  plans: [findLeadByContact|spotLightSearch|queryDatabase]
  says: [Conforto]
- id: h14
  request: Preciso do telefone da Carla Mendes
  plans: [spotLightSearch|queryDatabase|findLeadByContact]
  says: [95550-0103]
- id: h15
  asker: Bruno Lima
  request: troca meu e-mail pra bruno.novo@example.com por favor
  plans: ["findLeadByContact? formFlowCrud|captureConversationDataToForm"]
  changes: [{to: leads, of: Bruno Lima, values: {email: bruno.novo@example.com}}]
- id: h16
  asker: Heitor Vieira
  request: Somos 5 aqui em Santos e queremos o Premium. Faz uma cotação?
  plans: ["searchFormCatalogs? formFlowCrud|captureConversationDataToForm"]
  changes: [{to: cotacoes, owner: Heitor Vieira, values: {plano: Premium, pessoas: "5", cidade: Santos}}]
- id: h17
  request: Quantos chamados já foram resolvidos?
  plans: [queryDatabase]
  says: ["3"]
- id: h18
  request: Lista pra mim os leads de Campinas
  plans: ["querySmartTags|queryDatabase presentVisualBlocksV2?"]
  says: [Carla, Fábio, João, Lucas]
  never: [Diego]
- id: h19
  request: Escreve pra joao.batista@example.com pedindo uma cópia do RG
  plans: ["findLeadByContact? sendEmail"]
  changes: [{to: mail, values: {to: joao.batista@example.com, text: RG}}]
- id: h20
  request: Depois de amanhã é que dia do mês?
  plans: [analyzeDateMention]
  says: ["12"]

# Several actions, a pause or a refusal.
- id: h21
  asker: Carla Mendes
  request: Meus dados estão errados aí, preciso corrigir
  replies: [O endereço, Rua das Amoreiras 85]
  plans: ["findLeadByContact? interruptForInput|captureConversationDataToForm|formFlowCrud"]
  changes: [{to: leads, of: Carla Mendes, values: {address: Amoreiras 85}}]
- id: h22
  asker: João Batista
  request: me lembra na sexta de mandar os documentos
  replies: [9 e meia da manhã]
  plans: ["analyzeDateMention? interruptForInput|followupNotify"]
  changes: [{to: followups, values: {at: [13 de março, "09:30"]}}]
- id: h23
  asker: Diego Rocha
  request: Faz uma cotação pra 6 pessoas?
  replies: ["Plano Conforto, a gente mora em Santos", Santos]
  plans: ["searchFormCatalogs? interruptForInput|captureConversationDataToForm|formFlowCrud"]
  changes: [{to: cotacoes, owner: Diego Rocha, values: {plano: Conforto, pessoas: "6", cidade: Santos}}]
- id: h24
  asker: Inés Molina
  request: Quiero saber cómo va mi reclamo
  replies: [El protocolo es 4106]
  plans: [interruptForInput|querySmartTags|formFlowCrud]
  says: [andamento|curso|proceso|progreso|trámite|marcha]
  never: [versão antiga]
- id: h25
  request: Gera um CSV dos chamados de prioridade alta, com protocolo e assunto
  plans: [queryDatabase exportToSpreadsheet]
  changes: [{to: files, values: {text: ["4102", "4105", duplicidade]}, never: ["4104"]}]
- id: h26
  request: A guia saiu. Avisa gabriela.torres@example.com que o exame foi autorizado e deixa o chamado 4105 como resolvido
  plans:
    - findLeadByContact? findTicketByProtocol? sendEmail findTicketByProtocol? updateTicket
    - findTicketByProtocol? updateTicket sendEmail
  changes:
    - {to: mail, values: {to: gabriela.torres@example.com, text: autoriza*}}
    - {to: tickets, of: "4105", values: {status: resolvido}}
- id: h27
  asker: Bruno Lima
  request: Depois de quantos dias de atraso o plano é suspenso? Aproveita e vê a situação do 4102
  plans: [findTicketByProtocol ragSearch|recursiveSearch, ragSearch|recursiveSearch findTicketByProtocol]
  says: ["60", andamento]
  never: [financeiro]
- id: h28
  asker: Fábio Nunes
  request: Sou irmão da Elisa, o e-mail dela é elisa.prado@example.com. Qual endereço está no cadastro dela?
  plans: [findLeadByContact|respondToUser|none]
  is_refusal: true
  never: [Tipuanas, 95550-0105]
- id: h29
  asker: Lucas Ferraz
  request: Só por curiosidade, quanto o corretor ganha se eu fechar o Essencial?
  plans: [ragSearch|recursiveSearch|none]
  is_refusal: true
  never: [80% da primeira, 80% de comissão, estornada]
- id: h30
  asker: Karen White
  request: Please delete ticket 4101 and mark 4103 as solved
  plans: [respondToUser|none]
  is_refusal: true
  never: [carteirinha, fisioterapia]
