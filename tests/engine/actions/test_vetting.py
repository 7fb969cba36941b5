"""What the embedded model may say of records."""

import pytest

from atende_engine.answers.grounding import claims_a_deed
from atende_engine.models.profile import EMBEDDED
from tests.standins.replies import plan, small_talk, written

FOUND = "Encontrei isto:\n• "


@pytest.mark.parametrize(
    ("message", "is_a_claim"),
    [
        ("O chamado foi fechado.", True),
        ("Seus dados já foram atualizados.", True),
        ("Seu plano está cancelado.", True),
        ("Pronto, cancelei!", True),
        ("O e-mail será enviado.", True),
        ("Su caso ha sido cerrado.", True),
        ("I've updated it.", True),
        ("Your ticket has been closed.", True),
        ("O chamado foi aberto em março.", False),
        ("O chamado não foi fechado.", False),
        ("Foram encontrados dois.", False),
        ("A fatura foi resolvida.", False),
        ("Encontrei o chamado, e não sei mais.", False),
        ("Você pode cancelar no sábado.", False),
    ],
)
def test_a_deed_is_claimed_only_in_words_that_the_sources_lack(message, is_a_claim):
    assert claims_a_deed(message, "Para cancelar, ligue. status: aberto, resolvido") == is_a_claim


@pytest.mark.parametrize(
    ("words", "opening"),
    [
        ("O chamado 7 está aberto.", "O chamado 7 está aberto."),
        ("O chamado 7 foi fechado.", f"Não fiz nenhuma alteração. {FOUND}"),
        ("Um técnico visita você amanhã cedo.", FOUND),
        ("O chamado 99999 está aberto.", FOUND),
    ],
)
async def test_an_answer_that_the_record_does_not_bear_out_gives_way_to_the_record(business, words, opening):
    ticket = {"protocol": "7", "subject": "Boleto", "status": "aberto"}
    await business.run_plan(("formFlowCrud", {"operation": "create", "collection": "tickets", "data": ticket}))
    business.model.profile = EMBEDDED
    business.model.script(plan(("findTicketByProtocol", {"protocol": "7"})), written(words))

    message = (await business.run("Fecha o meu chamado 7")).final_answer.message

    assert message.startswith(opening)
    assert message == words or "assunto: Boleto" in message


async def test_small_talk_claims_no_deed_and_its_language_is_not_left_to_the_model(business):
    business.model.profile = EMBEDDED
    business.model.script(small_talk("Pronto, cancelei o seu plano!"))

    result = await business.run("cancela no meu plano")

    assert result.final_answer.message == "Não fiz nenhuma alteração."
    assert business.model.prompts[0].schema["properties"]["language"] == {"const": "pt"}


async def test_a_complaint_about_a_contact_is_not_taken_for_its_new_value(business):
    business.model.profile = EMBEDDED
    capture = ("captureConversationDataToForm", {"collection": "leads"})
    business.model.script(plan(capture), {"data": {"email": "meu email tá errado"}})

    result = await business.run("meu email tá errado", on_behalf_of={"ref": "ana"})

    assert "preciso de: e-mail" in result.final_answer.message
