import pytest

from atende_engine.core.language import say
from tests.standins.replies import answer, plan, question_plan, small_talk

PRICE = plan(("echo", {"value": "O banho custa R$ 70,00."}))
OPEN = ("formFlowCrud", {"operation": "create", "collection": "tickets", "data": {"subject": "Boleto"}})
CANCEL = ("updateTicket", {"protocol": "1002", "fields": {"status": "cancelado"}})


async def said(business, *script):
    business.model.script(*script)
    message = (await business.run("Por favor")).final_answer.message
    assert not business.model.replies
    return message


async def test_a_wrong_figure_gets_one_more_call_that_names_it(business):
    assert await said(business, PRICE, answer("Custa R$ 45,00."), answer("Custa R$ 70,00.")) == "Custa R$ 70,00."
    assert '45,00" is in nothing that you were shown' in business.model.prompts[-1].user


@pytest.mark.parametrize("second", [answer("Custa R$ 45,00."), question_plan("Aceita por R$ 45,00?"), "<html>"])
async def test_the_note_on_a_fault_is_no_source_and_code_then_answers(business, second):
    assert await said(business, PRICE, answer("Custa R$ 45,00."), second) == say("dont_know", "pt")


async def test_the_models_own_query_is_no_source(business):
    script = plan(("ragSearch", {"query": "banho R$ 45,00"})), *[answer("Custa R$ 45,00.")] * 2

    assert await said(business, *script) == say("dont_know", "pt")


async def test_a_made_up_figure_is_not_shown_in_a_card(business):
    card = plan(("presentVisualBlocksV2", {"blocks": [{"type": "card", "title": "Banho", "text": "R$ 45,00"}]}))
    business.model.script(PRICE, card, card)

    assert (await business.run("Mostre")).final_answer.blocks == []


@pytest.mark.parametrize(("before", "text"), [([], "unchanged"), ([plan(CANCEL)], "could_not_finish")])
async def test_a_deed_that_was_not_done_is_not_claimed(business, before, text):
    assert await said(business, *before, *[small_talk("Pronto, cancelei.")] * 2) == say(text, "pt")


async def test_a_model_that_is_told_of_its_false_claim_may_do_the_deed(business):
    claim = small_talk("Pronto, abri o chamado.")

    assert await said(business, claim, plan(OPEN), claim) == "Pronto, abri o chamado."


async def test_after_a_write_a_failed_answer_gives_way_to_what_was_done(business):
    message = await said(business, plan(OPEN), *[answer("Aberto. A taxa é R$ 45,00.")] * 2)

    assert (message.startswith("Acabei de abrir um chamado"), "Não" in message) == (True, False)


async def test_a_question_that_claims_a_deed_ahead_of_its_step_waits_for_the_result(business):
    early = plan(OPEN, ("interruptForInput", {"question": "Pronto, abri o chamado! Qual é o seu e-mail?"}))

    assert await said(business, early, question_plan("Abri. Qual é o seu e-mail?")) == "Abri. Qual é o seu e-mail?"


async def test_outside_a_turn_no_person_is_promised(business):
    promise = answer("Vou te transferir para um atendente.", handoff=True)

    assert await said(business, promise, promise) == say("cannot_do", "pt")
