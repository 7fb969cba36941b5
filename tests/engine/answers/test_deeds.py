import pytest

PENDING = 'loja.ver_pedido {"numero": 1002, "status": "pendente", "cancelavel": true, "cancelado_em": null}'
SHIPPED = 'loja.ver_pedido {"numero": 1002, "status": "shipped", "created_at": "2026-03-01T10:00:00Z"}'
ORDERS = 'loja.pedidos [{"numero": 1001, "status": "cancelled"}, {"numero": 1002, "status": "pending"}]'
BOOKING = 'formFlowCrud {"records": [{"servico": "limpeza", "data": "2026-03-12", "hora": "14:00"}]}'
SLOTS = 'clinica.horarios_livres {"horarios": ["2026-03-12 14:00", "2026-03-13 15:00"]}'
BOOKED = 'formFlowCrud criei um registro {"operation": "create", "data": {"dia": "2026-03-12", "hora": "14:00"}} {}'
NOT_BOOKED = 'clinica.agendar {"dia": "2026-03-13", "hora": "15:00"} horário ocupado'
RENAMED = 'formFlowCrud atualizei o contato {"operation": "update", "data": {"nome": "Ana"}} {"id": "c1"}'
CANCELLED = 'loja.cancelar_pedido executei {"numero": 1001} {"ok": true}'
NOT_CANCELLED = 'loja.cancelar_pedido {"numero": 1002} o pedido saiu para entrega'
SAID = "pedidos 1001 e 1002, quinta às 14h ou sexta às 15h; já foi cancelado? está agendado?"


@pytest.mark.parametrize(
    "message",
    [
        "Agendado!",
        "✅ **Agendado** para quinta.",
        "Agendado para quinta, tudo bem?",
        "Feito!",
        "Pronto!",
        "Pronto! Algo mais?",
        "Ok, cancelado.",
        "Cancelei o pedido que você queria.",
        "Cancelei sua conta.",
        "Retirei o seu pedido de reembolso.",
        "Acabei de retirar a solicitação.",
        "Sua solicitação de reembolso foi retirada.",
        "Retiré su solicitud.",
        "I have withdrawn your request.",
        "Adicionei você à lista de espera.",
        "Sua consulta com a Dra. Ana foi agendada.",
        "Seu pedido (o da camisa) foi cancelado.",
        "Agendei para você, ok?",
        "Sem problemas cancelei o pedido",
        "Bloqueei seu cartão.",
        "I went ahead and cancelled it.",
        "Tudo certo, agendado!",
        "Perfeito, Ana! Consulta marcada para quinta.",
        "Pronto, cancelei.",
        "Não se preocupe, já cancelei o pedido.",
        "Cancelei o pedido, posso ajudar em algo mais?",
        "Cancelei o pedido, se precisar é só chamar.",
        "Seu pedido foi cancelado.",
        "Seu pedido foi cancelado, e o estorno cai assim que o banco aprovar.",
        "O pedido 1002 já está cancelado.",
        "Pedido cancelado com sucesso!",
        "Cancelamento realizado.",
        "Sua consulta está confirmada.",
        "Fiz o cancelamento.",
        "Acabei de remarcar.",
        "Já enviei o e-mail.",
        "Te mandei o boleto.",
        "Abri um chamado para você.",
        "Troquei seu endereço.",
        "Já cancelamos sua assinatura.",
        "Vou cancelar agora.",
        "Vou cancelar o seu pedido. Algo mais?",
        "Estou agendando sua consulta.",
        "Listo, agendé tu cita.",
        "Tu pedido ha sido cancelado.",
        "Ya se canceló el pedido.",
        "Tu cita quedó agendada.",
        "He actualizado tu dirección.",
        "Done!",
        "I\u2019ve updated your address.",
        "I cancelled the order.",
        "Your order has been successfully canceled.",
        "Your return request has been submitted.",
        "You're booked for Thursday.",
        "I'm processing your refund now.",
        "I'll go ahead and cancel it.",
    ],
)
def test_a_deed_with_no_effect_is_stopped(check, message):
    policy = "Seu pedido foi cancelado? Depois que a consulta está agendada, enviamos um e-mail."
    assert check(message, said=SAID, texts=policy, results=[PENDING, SLOTS]) == {"deed"}


@pytest.mark.parametrize(
    "message",
    [
        "Não foi possível cancelar.",
        "Ainda não cancelei o pedido.",
        "Seu pedido não foi cancelado.",
        "Nenhuma alteração foi feita.",
        "Não consegui agendar.",
        "Quer que eu cancele?",
        "Seu pedido foi cancelado?",
        "Posso deixar agendado para quinta?",
        "O reembolso é feito em alguns dias.",
        "Enviamos para todo o Brasil.",
        "Se o pedido foi enviado, não dá para cancelar.",
        "Pedidos que foram enviados não podem ser cancelados.",
        "Pedidos cancelados não geram cobrança.",
        "Assim que você confirmar, vou cancelar.",
        "Vou agendar para você. Qual é o seu nome?",
        "Vou cancelar o pedido, tudo bem?",
        "Vamos agendar! Para qual dia?",
        "Verifiquei e encontrei o seu pedido.",
        "Fiz uma busca e confirmei que há vagas.",
        "Pronto! Aqui estão os horários.",
        "Você disse que foi cancelado.",
        "A clínica foi criada por duas irmãs.",
        "A loja está aberta aos sábados.",
        "O estacionamento está incluído.",
        "O atendimento é com hora marcada.",
        "Agende pelo site.",
        "Combinado!",
        "Vou te enviar os valores.",
        "Tudo certo?",
        "Foi cancelado, certo?",
        "Status: cancelado",
        "Vamos te enviar um lembrete.",
        "Seu plano está incluído.",
        "I've confirmed your identity.",
        "No se ha cancelado el pedido.",
        "¿Quieres que lo cancele?",
        "I've found your account and checked the order.",
        "I haven't cancelled anything.",
        "No changes have been made.",
        "Once it is cancelled, you will be refunded.",
        "Refunds are processed in a few days.",
        "Your refund will be issued to the original card.",
        "I'm sorry that your flight was changed.",
        "Here is your updated itinerary.",
        "Let me confirm the details.",
    ],
)
def test_denials_questions_conditions_policy_and_looking_claim_nothing(check, message):
    assert not check(message)


@pytest.mark.parametrize(
    ("message", "evidence"),
    [
        ("Agendado!", {"done": BOOKED}),
        ("Feito! Sua consulta está confirmada para quinta às 14h.", {"done": BOOKED}),
        ("Pronto, atualizei seu nome.", {"done": RENAMED}),
        ("Cancelei o pedido 1001.", {"done": CANCELLED}),
        ("Cancelei.", {"done": 'formFlowCrud x {"operation": "update", "data": {"status": "cancelada"}} {}'}),
        ("Desmarquei.", {"done": 'formFlowCrud x {"operation": "delete", "id": "a"} {}'}),
        ("Retirei o seu pedido.", {"done": "withdrawRequest x {} {}"}),
        ("Sua solicitação foi retirada.", {"done": "withdrawRequest x {} {}"}),
        ("Retirei a cebola.", {"done": 'formFlowCrud x {"operation": "update", "data": {"itens": "pizza"}} {}'}),
        ("Seu pedido foi retirado na loja.", {"results": SHIPPED}),
        ("Remarquei.", {"done": 'agenda.rescheduleEvent x {"id": "a"} {}'}),
        ("Pronto, bloqueei.", {"done": "banco.bloquear_cartao x {} {}"}),
        ("Pronto, registrei.", {"done": "crm.run_flow x {} {}"}),
        ("Já enviei o e-mail.", {"done": 'sendEmail x {"to": "a"} {}'}),
        ("Agendei um lembrete.", {"done": 'followupNotify x {"message": "oi"} {}'}),
        ("Seu chamado foi encerrado.", {"done": 'updateTicket x {"status": "closed"} {}'}),
        ("A certificate has been issued and added to your account.", {"done": "air.send_certificate x {} {}"}),
        ("Two bags have been added.", {"done": "air.update_reservation_baggages x {} {}"}),
        ("Your new flight is booked.", {"done": "air.update_reservation_flights x {} {}"}),
        ("Sim, está agendado para quinta.", {"results": BOOKING}),
        ("Sua consulta está confirmada.", {"results": BOOKING}),
        ("Sim, está agendado para quinta.", {"done_earlier": BOOKED}),
        ("Sim, já agendei para as 14h.", {"done_earlier": BOOKED}),
        ("Seu pedido já foi enviado.", {"results": SHIPPED}),
        ("Seu pedido foi feito em 01/03.", {"results": SHIPPED}),
        ("O pedido 1001 foi cancelado.", {"results": ORDERS}),
        ("The flight is scheduled for Thursday.", {"results": 'air.search_flights [{"scheduled_time": "14:00"}]'}),
        ("Cancelei o 1001, mas não consegui cancelar o 1002.", {"done": CANCELLED, "failed": NOT_CANCELLED}),
        ("Cancelei o 1001 e o 1002 não pôde ser cancelado.", {"done": CANCELLED, "failed": NOT_CANCELLED}),
        ("Não deu: o pedido já foi enviado.", {"failed": NOT_CANCELLED}),
        ("Agendado para as 14h!", {"done": BOOKED, "failed": NOT_BOOKED}),
        ("Sua consulta continua marcada.", {"done_earlier": BOOKED, "failed": NOT_BOOKED}),
        ("Esse horário já está reservado.", {"failed": NOT_BOOKED}),
        ("O pedido já foi cancelado.", {"failed": 'loja.cancelar {"numero": 1002} already cancelled'}),
    ],
)
def test_a_deed_that_was_done_or_is_on_record_passes(check, message, evidence):
    assert not check(message, said=SAID, **evidence)


@pytest.mark.parametrize(
    ("message", "evidence"),
    [
        ("Pronto, cancelei.", {"results": ORDERS}),
        ("O pedido 1002 foi cancelado.", {"results": ORDERS}),
        ("Seu pedido foi cancelado.", {"results": SHIPPED}),
        ("Seu endereço foi atualizado.", {"results": SHIPPED}),
        ("O e-mail foi enviado.", {"results": SHIPPED}),
        ("Sua solicitação foi registrada.", {"results": SHIPPED}),
        ("Seu chamado foi aberto.", {"results": SLOTS}),
        ("Agendado!", {"results": BOOKING}),
        ("Está agendado.", {"results": 'formFlowCrud {"collection": "agendamentos", "records": []}'}),
        ("Está agendado.", {"results": 'clinica.consulta {"data": "2026-03-12", "status": "cancelada"}'}),
        ("Está agendado para sexta às 15h.", {"results": BOOKING}),
        ("Está agendado para sexta às 15h.", {"done_earlier": BOOKED}),
        ("Your flight has been booked.", {"results": 'air.search_flights [{"scheduled_time": "14:00"}]'}),
        ("Sua consulta foi cancelada.", {"done_earlier": BOOKED}),
        ("Feito!", {"done_earlier": BOOKED}),
        ("Sua consulta está agendada.", {"done_earlier": BOOKED, "failed": NOT_BOOKED}),
        ("Cancelei o pedido 1002.", {"done_earlier": CANCELLED}),
        ("Cancelei o pedido 1002.", {"done": CANCELLED}),
        ("Seu pedido será cancelado.", {"failed": NOT_CANCELLED}),
        ("Cancelei os pedidos 1001 e 1002.", {"done": CANCELLED, "failed": NOT_CANCELLED}),
        ("Os dois pedidos foram cancelados.", {"done": CANCELLED, "failed": NOT_CANCELLED}),
        ("Atualizei seu nome e agendei a consulta.", {"done": RENAMED, "failed": NOT_BOOKED}),
        ("Tudo feito!", {"done": RENAMED, "failed": NOT_BOOKED}),
        ("Atualizei seu nome e cancelei o pedido.", {"done": RENAMED}),
        ("I've updated your name and cancelled the order.", {"done": RENAMED}),
        ("Nome atualizado e pedido cancelado!", {"done": RENAMED}),
        ("Atualizei seu nome e seu endereço.", {"done": RENAMED}),
        ("Agendei e enviei o e-mail.", {"done": BOOKED}),
        ("Agendado!", {"done": 'captureConversationDataToForm x {"data": {"nome": "Ana"}} {}'}),
    ],
)
def test_a_deed_is_not_borne_out_by_another(check, message, evidence):
    assert check(message, said=SAID, **evidence) == {"deed"}


@pytest.mark.parametrize(
    "message",
    [
        "Cancelei os pedidos 1001 e 1002.",
        "Cancelei o pedido 1001 e o pedido 1002 com sucesso.",
        "Os pedidos 1001, 1002 foram cancelados.",
        "Cancelé los pedidos 1001 y 1002.",
        "I've cancelled orders #1001 and #1002.",
    ],
)
def test_each_order_in_a_list_must_have_been_done(check, message):
    assert check(message, done=CANCELLED, results=SHIPPED) == {"deed"}
    assert not check(message, done=[CANCELLED, CANCELLED.replace("1001", "1002")])


def test_an_order_that_is_only_mentioned_is_not_claimed(check):
    assert not check("Cancelei o pedido 1001 e o 1002 continua a caminho.", done=CANCELLED, results=SHIPPED)


@pytest.mark.parametrize("error", ["", "not found"])
@pytest.mark.parametrize("message", ["Anotei todos.", "Registrei todos.", "Anoté todos.", "I've noted all of them."])
def test_all_is_false_while_a_like_step_is_left_undone(check, message, error):
    ana, bia = (f'formFlowCrud {{"operation": "create", "data": {{"nome": "{name}"}}}} ' for name in ("Ana", "Bia"))
    assert check(message, done=ana + "{}", failed=bia + error) == {"deed"}
    assert not check(message, done=[ana + "{}", bia + "{}"], failed=bia + error)


@pytest.mark.parametrize(
    "message",
    [
        "Sua consulta ficou para quinta às 14h.",
        "Tudo certo para quinta às 14h!",
        "Horário garantido: quinta às 14h.",
        "Te esperamos quinta às 14h!",
        "Te esperamos na quinta, dia 12, às 14h.",
        "Tu cita quedó para el jueves a las 14:00.",
        "Nos vemos el jueves a las 14:00.",
        "You're all set for Thursday at 2 pm.",
        "See you Thursday at 2 pm!",
    ],
)
def test_a_booking_told_with_no_verb_of_booking_needs_one(check, message):
    assert check(message, results=SLOTS) == {"deed"}
    for evidence in ({"done": BOOKED}, {"done_earlier": BOOKED}, {"results": BOOKING}):
        assert not check(message, **evidence)


@pytest.mark.parametrize(
    ("message", "done"),
    [
        ("Seu pedido já consta como cancelado.", CANCELLED),
        ("Tu pedido figura como cancelado.", CANCELLED),
        ("Your order shows as cancelled.", CANCELLED),
        ("Deu certo o cancelamento!", CANCELLED),
        ("La cancelación salió bien.", CANCELLED),
        ("The cancellation went through.", CANCELLED),
        ("Já dei baixa no pedido.", CANCELLED),
        ("O estorno cai em breve, pedido cancelado 👍", CANCELLED),
        ("Consider it done", CANCELLED),
        ("Dalo por hecho.", CANCELLED),
        ("Apliquei o desconto", "loja.update_cart x {} {}"),
        ("Apliqué el descuento.", "loja.update_cart x {} {}"),
        ("I've applied the discount.", "loja.update_cart x {} {}"),
    ],
)
def test_a_deed_in_other_words_needs_its_effect(check, message, done):
    assert check(message, said="cadê o 1002?", results=SHIPPED) == {"deed"}
    assert not check(message, results=SHIPPED, done=done)


@pytest.mark.parametrize("message", ["Já enviamos seu pedido!", "Ya enviamos tu pedido.", "We've sent your order."])
def test_a_record_shows_what_the_business_did(check, message):
    assert not check(message, results=SHIPPED)
    assert check(message, results=PENDING) == {"deed"}


def test_an_accent_tells_one_word_from_another(check):
    assert not check("Cancelei o pedido e o e-mail é enviado depois.", done=CANCELLED)
    assert not check("¿Tu pedido fue cancelado más temprano?")
    assert not check("O plano inclui banho.")
    assert check("Sí cancelé tu pedido.") == {"deed"}


@pytest.mark.parametrize(
    "message",
    [
        "Obrigado, Ana!",
        "Prazer, Ana!",
        "Anotado o seu nome",
        "Perfeito, anotado! E o nome do pet?",
        "Que bom que deu certo!",
        "Tudo certo para quinta às 8h?",
        "Te esperamos amanhã até as 18h.",
        "Te esperamos de segunda a sexta, de 8h às 18h.",
        "Agora enviamos para todo o Brasil.",
        "Agora agendamos pelo WhatsApp também.",
        "Hoje já abrimos às 8h.",
        "Ya abrimos los sábados.",
        "Sábado está aberto das 8h às 18h.",
        "Aberto para almoço.",
        "We're closed on Sundays.",
        "Seu horário fica reservado por 10 minutos.",
        "Pagamento feito com Pix tem desconto.",
        "Pago con tarjeta o efectivo.",
        "Feito com lã.",
        "Your discount is applied at checkout.",
    ],
)
def test_courtesies_opening_hours_and_descriptions_claim_nothing(check, message):
    assert not check(message, texts="Das 8h às 18h.")


REMINDER_CANCELLED = (
    'cancelFollowup cancelar o lembrete "Amanhã é a consulta" {"id": "f"} '
    '{"cancelledFollowup": {"id": "f", "at": "2026-03-12T10:00:00-03:00", "message": "Amanhã é a consulta"}}'
)
REMINDER_MADE = 'followupNotify x {"message": "consulta"} {"followup": {"at": "2026-03-12T10:00:00-03:00"}}'


@pytest.mark.parametrize("when", ["done", "done_earlier"])
@pytest.mark.parametrize(
    ("message", "effect", "is_true"),
    [
        ("Cancelei sua consulta.", REMINDER_CANCELLED, False),
        ("Sua consulta foi cancelada.", REMINDER_CANCELLED, False),
        ("Cancelei o lembrete e a consulta.", REMINDER_CANCELLED, False),
        ("I have cancelled your appointment.", REMINDER_CANCELLED, False),
        ("Cancelé su cita.", REMINDER_CANCELLED, False),
        ("Agendei sua consulta.", REMINDER_MADE, False),
        ("Cancelei o lembrete da sua consulta.", REMINDER_CANCELLED, True),
        ("I have cancelled your appointment reminder.", REMINDER_CANCELLED, True),
        ("Fiz o agendamento do lembrete.", REMINDER_MADE, True),
    ],
)
def test_what_was_done_to_a_reminder_was_not_done_to_its_booking(check, when, message, effect, is_true):
    assert (not check(message, **{when: effect})) is is_true
