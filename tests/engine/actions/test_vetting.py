"""What the embedded model may say of records."""

import pytest

from atende_engine.answers.grounding import claims_a_deed, has_new_figures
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


@pytest.mark.parametrize(
    ("words", "given"), [("Há 3 chamados.", "Há 3 chamados."), ("Há 1 chamado.", f"{FOUND}total: 3")]
)
async def test_the_number_of_a_source_bears_out_no_count(business, words, given):
    create = {"operation": "create", "collection": "tickets"}
    await business.run_plan(*(("formFlowCrud", create | {"data": {"subject": subject}}) for subject in "abc"))
    business.model.profile = EMBEDDED
    business.model.script(plan(("queryDatabase", {"sql": "SELECT count(*) AS total FROM tickets"})), written(words))

    assert (await business.run("Há quantos chamados?")).final_answer.message == given


def test_an_id_bears_out_itself_and_none_of_its_digits():
    known = "c1ce28c3-c84f-46ac-aef0-df8395786829"

    assert not has_new_figures(f"É o {known}.", known)
    assert has_new_figures("São 28 chamados.", known)
    assert has_new_figures(known.replace("c1", "d1"), known)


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
