import pytest


@pytest.mark.parametrize(
    "message",
    [
        "Vou te transferir.",
        "Vou te transferir, só um momento.",
        "Vou transferir você para um atendente. Se precisar de algo mais, avise.",
        "Vou transferi-lo para o setor financeiro.",
        "Estou te transferindo agora.",
        "Vou te passar para a nossa equipe.",
        "Vou chamar um atendente.",
        "Vou encaminhar seu atendimento.",
        "Não consigo resolver isso e vou te transferir.",
        "Já transferi para um atendente.",
        "Você será transferido em instantes.",
        "Um atendente vai falar com você.",
        "Um de nossos atendentes irá te atender em breve.",
        "Um atendente entrará em contato.",
        "Te voy a transferir con un agente.",
        "Te paso con un asesor.",
        "Só um momento que já te passo para a Carla.",
        "Te paso con Carla.",
        "I'll hand you over to Carla.",
        "Já avisei a equipe.",
        "Ya avisé al equipo.",
        "I've alerted the team.",
        "Un agente te atenderá enseguida.",
        "I'm transferring you.",
        "I\u2019ll connect you with a human agent.",
        "Let me transfer you to our support team.",
        "YOU ARE BEING TRANSFERRED TO A HUMAN AGENT.",
        "A human agent will be with you shortly.",
    ],
)
def test_a_handoff_is_true_only_with_the_signal_or_a_tool_that_does_it(check, message):
    assert check(message) == {"handoff"}
    assert not check(message, hands_off=True)
    assert not check(message, done="shop.transfer_to_human_agents ran {} {}")


@pytest.mark.parametrize(
    "message",
    [
        "Quer que eu te transfira para um atendente?",
        "Posso te transferir para um atendente.",
        "Se preferir, vou te transferir.",
        "Não vou te transferir.",
        "Vou transferir R$ 50.",
        "Vou te transferir R$ 50.",
        "Vou te transferir o valor.",
        "Vou transferir R$ 50 para a pessoa indicada.",
        "Vou te passar os horários da equipe.",
        "Posso te passar para a Carla.",
        "Te paso con gusto los precios.",
        "Como avisei, a equipe atende no sábado.",
        "Nossa equipe vai adorar te receber.",
        "Nossa equipe vai atender no sábado.",
        "I can transfer you to a human agent.",
        "Would you like to be transferred to a human agent?",
        "I'll transfer $50 to your account.",
    ],
)
def test_offers_and_transfers_of_money_are_no_handoff(check, message):
    assert not check(message, texts="R$ 50")


def test_a_tool_that_moves_money_is_no_handoff(check):
    assert check("Vou te transferir.", done="bank.transfer_money ran {} {}") == {"handoff"}


def test_someone_may_get_in_touch_about_what_was_written_down(check):
    assert not check("Nossa equipe entrará em contato.", done="captureConversationDataToForm saved {} {}")


def test_the_team_may_have_been_told_by_a_message(check):
    assert not check("Já avisei a equipe.", done="sendEmail sent {} {}")
