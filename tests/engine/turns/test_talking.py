"""What the person on the other side reads, message by message."""

import asyncio

import pytest

from atende_engine.core.errors import Unavailable
from atende_engine.core.language import say
from atende_engine.knowledge.documents import NewDocument
from atende_engine.models.chat import ModelError
from atende_engine.tenancy.customers import CustomerChange
from atende_engine.turns.approvals import ApprovalDecision
from atende_engine.turns.operator import OperatorMessage
from tests.standins.replies import answer, plan, question_plan, small_talk

HELLO = small_talk("Olá!")
NOTE = plan(("note", {"text": "a"}))
DONT_KNOW = answer("", used=[])
DOWN = ModelError("the provider is down")
SILENCE = {"status": "completed", "outputs": []}


def signals(reply):
    return [signal["type"] for signal in reply.get("signals", [])]


async def configure(front, **fields):
    change = CustomerChange(expected_revision="1", name="Loja", **fields)
    front.customer = await front.engine.tenancy.customers.replace(front.customer.id, change)


async def operator_says(front, text, **fields):
    return await front.engine.talk.operator.say(
        front.customer, (await front.record()).id, OperatorMessage(text=text, **fields)
    )


async def endings(front):
    return [run.error_code or run.status for run in reversed(await front.runs())]


@pytest.fixture
async def shop(front):
    for title, text, visibility in [("Banho", "O banho custa R$ 70,00.", "public"), ("Custo", "Sigilo.", "internal")]:
        await front.engine.data.documents.create(
            front.customer.id, NewDocument(title=title, text=text, visibility=visibility)
        )
    return front


@pytest.mark.parametrize(("used", "actions"), [([1], ["ragSearch", "respondToUser"]), ([], ["respondToUser"])])
async def test_a_knowledge_question_costs_one_call_and_shows_the_search_that_it_used(shop, used, actions):
    await shop.open()

    assert await shop.hear("quanto é o banho?", answer("Custa R$ 70,00.", used)) == "Custa R$ 70,00."

    [run], [prompt] = await shop.runs(), shop.model.prompts
    steps = (await shop.engine.runs.api.get(shop.customer.id, run.id)).result.steps
    assert [(step.action, step.status) for step in steps] == [(action, "completed") for action in actions]
    assert [(each["stepNumber"], each["title"]) for each in steps[-1].result["sources"]] == [(1, "Banho")] * len(used)
    assert "Sigilo" not in prompt.user


async def test_an_agent_that_may_not_search_is_shown_no_document(shop):
    await shop.open(actions=["echo"])

    await shop.say("quanto é o banho?", HELLO)

    assert "70,00" not in shop.model.prompts[0].user


async def test_a_question_and_a_request_are_both_dealt_with(shop):
    await shop.open()
    await shop.say("quanto é o banho? e anote a", NOTE)

    assert await shop.hear("blz", answer("Anotado. O banho é R$ 70,00.", [1, 2])) == "Anotado. O banho é R$ 70,00."
    assert (shop.effects, len(shop.model.prompts)) == (["a"], 2)


async def test_with_one_agent_a_reply_costs_one_call_whatever_it_is_about(shop):
    await shop.open()
    await shop.say("oi", question_plan("Qual é o seu nome?"))
    await shop.say("quanto é o banho?", question_plan("É R$ 70,00. E o seu nome?"))

    assert await shop.hear("Ana", small_talk("Prazer, Ana!")) == "Prazer, Ana!"
    assert (len(shop.model.prompts), await endings(shop)) == (3, ["completed"])


async def test_every_effect_is_confirmed_but_a_change_to_the_persons_own_lead(front):
    await front.open()
    own = ("formFlowCrud", {"operation": "update", "collection": "leads", "data": {"name": "Ana"}})

    assert await front.hear("sou a Ana", plan(own), answer("Atualizei seu nome.")) == "Atualizei seu nome."
    both = await front.hear("anote", plan(("note", {"text": "a"}), ("note", {"text": "b"})), key="bia")
    assert (both, front.effects) == ("Vou fazer o seguinte:\n• anotar a\n• anotar b\nConfirma?", [])
    await front.say("👍", answer("Anotado."), key="bia")
    assert front.effects == ["a", "b"]


@pytest.mark.parametrize("between", ["an operator's message", "a picture", "a reminder"])
async def test_a_yes_counts_only_while_the_question_is_the_last_thing_sent(front, site, between):
    await front.open()
    await front.listen(site, "followup.due")
    await front.say("me lembre", plan(("followupNotify", {"message": "Remédio", "at": "2026-03-10T13:00"})))
    await front.say("sim", answer("Combinado."))
    await front.say("anote", NOTE)
    if between == "a reminder":
        front.clock.advance(hours=2)
        await front.business.until(lambda: site.requests)
    else:
        await (front.say(None) if between == "a picture" else operator_says(front, "Tudo bem?", silence=False))

    await front.say("sim", HELLO)

    assert (front.effects, front.model.replies) == ([], [])


async def test_an_ok_that_was_sent_before_the_question_confirms_nothing(front):
    await front.open()
    first = asyncio.create_task(front.say("anote", plan(("echo", {"gate": "g"}), ("note", {"text": "a"})), NOTE))
    await front.business.until(lambda: front.business.echoes)
    second = asyncio.create_task(front.hear("ok"))
    await asyncio.sleep(0.05)
    front.business.gates["g"].set()
    await first

    assert (await second, front.effects) == ("Vou anotar a. Confirma?", [])


async def test_only_the_same_question_a_third_time_running_hands_off(front):
    await front.open()
    questions = ["Nome?", "Pet?", "Raça?", "Dia?", "Dia?", "Hora?", "Dia?", "Dia?", "dia"]

    replies = [await front.say("hum", question_plan(question)) for question in questions]

    assert [signals(reply) for reply in replies] == [[]] * 8 + [["handoff_requested"]]


@pytest.mark.parametrize(("word", "script", "expected"), [("quero", [], ["handoff_requested"]), ("não", [HELLO], [])])
async def test_a_person_is_offered_after_two_i_dont_knows_in_a_row(front, word, script, expected):
    await front.open()
    await configure(front, texts={"dont_know": "Essa eu não sei."})
    unanswered = answer("Não achei isso.", [], unanswered=True)

    said = [await front.hear("?", each) for each in (DONT_KNOW, HELLO, DONT_KNOW, unanswered)]

    assert said == ["Essa eu não sei.", "Olá!", "Essa eu não sei.", f"Não achei isso. {say('offer_a_person', 'pt')}"]
    assert signals(await front.say(word, *script)) == expected


async def test_a_refusal_is_explained_by_the_model(front):
    await front.open()
    deleting = plan(("formFlowCrud", {"operation": "delete", "collection": "leads"}))

    assert await front.hear("apague", deleting, small_talk("Isso é só com a equipe.")) == "Isso é só com a equipe."
    assert "an end user may not delete a record" in front.model.prompts[-1].user


@pytest.mark.parametrize("handoff", [True, "true", False])
async def test_a_promise_of_a_person_is_kept(front, handoff):
    await front.open()

    reply = await front.say("atendente", *[answer("Vou te transferir.", [], handoff=handoff)] * 2)

    assert (signals(reply), len(front.model.prompts)) == (["handoff_requested"], 1 if handoff else 2)


@pytest.mark.parametrize("fault", [DOWN, ModelError("bad key", code="model_auth")])
async def test_when_only_the_wording_fails_the_person_is_told_that_it_is_done(front, fault):
    await front.open()
    await front.say("anote", NOTE)

    assert await front.say("sim", fault) == {**SILENCE, "outputs": [{"type": "text", "text": "Acabei de anotar a."}]}


LASTING = {
    "model_auth": [ModelError("bad key", code="model_auth")],
    "not_found": [plan(("echo", {"value": "nothing"}))] * 3,
    "model_bad_reply": ["<html>"] * 2,
    "budget_exceeded": [],
}


@pytest.mark.parametrize("code", LASTING)
async def test_a_lasting_fault_gets_the_failure_text_and_a_handoff(front, code):
    await front.open()
    await configure(front, texts={"failure": "Deu erro."}, monthly_budget_usd=0 if code == "budget_exceeded" else None)

    assert await front.say("oi", *LASTING[code]) == {
        "status": "completed",
        "outputs": [{"type": "text", "text": "Deu erro."}],
        "signals": [{"type": "handoff_requested", "reason": code}],
    }


async def test_a_passing_fault_is_lasting_at_the_third_try(front):
    await front.open()

    replies = [await front.say("oi", DOWN, id="1") for _ in range(3)]

    assert [reply["status"] for reply in replies] == ["failed", "failed", "completed"]
    assert signals(replies[-1]) == ["handoff_requested"]


async def test_a_classifier_with_a_bad_key_hands_off(front):
    await front.route()
    front.verdicts.append(ModelError("bad key", code="model_auth"))

    assert signals(await front.say("oi")) == ["handoff_requested"]


async def test_an_operators_message_silences_the_agents_and_the_model_sees_it_and_the_release(front, site):
    await front.open()
    await front.listen(site, "message.outbound")
    await front.say("oi", HELLO)

    assert (await operator_says(front, "Aviso.", silence=False)).status == "with_agent"
    assert (await operator_says(front, "Sou a Bia.")).status == "handed_off"
    assert await front.say("quero uma pessoa") == SILENCE
    await front.release()
    await front.say("obrigada", HELLO)

    lines = [line.rpartition(" (")[0] for line in front.model.prompts[-1].user.splitlines()]
    at = lines.index('operator: "Sou a Bia."')
    assert (lines[at + 1], "gave the conversation back" in lines[at + 2]) == ('user: "quero uma pessoa"', True)


@pytest.mark.parametrize(("channel", "text"), [("whatsapp", "*Banho* e ~tosa~"), ("web", "**Banho** e ~~tosa~~")])
async def test_markdown_becomes_whatsapps_formatting(front, channel, text):
    await front.open()
    conversation = {"key": "ana", "channel": channel}

    assert await front.hear("oi", small_talk("**Banho** e ~~tosa~~"), conversation=conversation) == text


@pytest.mark.parametrize("event", ["a takeover", "an operator's message", "a day"])
async def test_a_run_ends_once_its_question_cannot_be_answered(front, event):
    await front.open()
    await front.say("oi", question_plan("Qual?"))
    front.clock.advance(hours=23)
    assert await endings(front) == ["interrupted"]

    if event == "a day":
        front.clock.advance(hours=2)
        async with asyncio.timeout(10):
            while await endings(front) == ["interrupted"]:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    else:
        await (front.take_over() if event == "a takeover" else operator_says(front, "Oi!"))

    assert await endings(front) == ["lapsed"]


@pytest.mark.parametrize("script", [NOTE, question_plan("Qual?")])
@pytest.mark.parametrize("ending", ["rejected", "lapsed"])
async def test_a_run_ends_with_its_approval(front, script, ending):
    await front.open("assisted")
    [signal] = (await front.say("anote", script))["signals"]

    if ending == "rejected":
        await front.engine.talk.approvals.decide(front.customer, signal["actionId"], ApprovalDecision(approve=False))
    else:
        await front.say("esquece", HELLO)

    assert (await endings(front))[0] == ending


async def test_an_approval_does_not_cover_a_step_whose_params_nobody_has_seen(front):
    await front.open("assisted")
    steps = ("note", {"text": "a"}), ("echo", {"value": "b"}), ("note", {"text": "{{2.value}}"})
    await front.say("anote", plan(*steps), answer("Anotado."))
    shown = []

    for _ in range(2):
        id, made = (await front.record()).approval_id, list(front.effects)
        approval = await front.engine.talk.approvals.decide(front.customer, id, ApprovalDecision(approve=True))
        shown.append((made, [(write.params["text"], write.summary) for write in approval.writes]))

    assert shown == [([], [("a", "anotar a")]), (["a"], [("b", "anotar b")])]


async def test_a_yes_that_is_tried_again_after_a_later_message_does_nothing(front):
    await front.open()
    await front.propose(("note", {"text": "a"}), ("echo", {"value": "down"}), ("note", {"text": "b"}))
    front.business.faults["down"] = asyncio.CancelledError()
    await asyncio.wait([asyncio.create_task(front.say("sim", id="yes"))])
    await front.business.restart()
    await front.say("deixa, não quero mais", HELLO)

    assert (await front.hear("sim", id="yes"), front.effects) == ("Acabei de anotar a.", ["a"])


async def test_a_failed_yes_that_is_tried_again_late_leaves_a_newer_question_open(front):
    await front.open()
    await front.propose(("note", {"text": "a"}))
    front.fault = Unavailable("it is down")
    assert (await front.say("sim", id="yes"))["status"] == "failed"
    await front.propose(("note", {"text": "a"}))

    assert await front.say("sim", id="yes") == SILENCE
    await front.say("sim", answer("Anotado."))
    assert front.effects == ["a"]


@pytest.mark.parametrize(("question", "is_asked"), [("Registrei. E agora?", True), ("Qual é o seu nome?", False)])
async def test_an_effect_is_repeated_only_for_a_person_who_was_told_of_it_and_confirms(front, question, is_asked):
    await front.open()
    await front.say("anote", NOTE)
    await front.say("sim", question_plan(question))

    said = await front.hear("de novo", NOTE, answer("Anotado."))

    assert (said, front.effects) == ("Vou anotar a. Confirma?" if is_asked else "Anotado.", ["a"])


@pytest.mark.parametrize(
    ("reply", "said"), [(answer("Certo. É R$ 70,00."), "Certo. É R$ 70,00."), (NOTE, say("unchanged", "pt"))]
)
async def test_a_no_to_the_request_still_gets_the_question_answered(shop, reply, said):
    await shop.open()
    await shop.say("quanto é o banho? e anote a", NOTE)

    assert (await shop.hear("não", reply), shop.effects) == (said, [])


async def test_in_assisted_mode_a_lasting_fault_waits_for_no_approval(front):
    await front.open("assisted")

    assert signals(await front.say("oi", *LASTING["model_auth"])) == ["handoff_requested"]
