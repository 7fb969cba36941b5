import asyncio

import pytest

from atende_engine.agents.agents import AgentChange
from atende_engine.core.errors import Conflict
from atende_engine.storage.tables import Paging
from atende_engine.turns.approvals import ApprovalDecision, ApprovalFilter
from atende_engine.turns.listing import ConversationFilter
from atende_engine.turns.preview import PreviewMessage
from tests.standins.providers import Raw
from tests.standins.replies import answer, plan, question_plan, small_talk

HELLO = small_talk("Olá!")
NOTES = plan(("note", {"text": "a"}), ("note", {"text": "b"}))


async def held(front, text, *script, **fields):
    """The approval that a message leads to."""
    reply = await front.say(text, *script, **fields)
    [signal] = reply["signals"]
    assert (reply["status"], reply["outputs"], signal["name"]) == ("action_required", [], "approval")
    return await front.engine.talk.approvals.get(front.customer.id, signal["actionId"])


async def decide(front, approval, approve=True, **fields):
    return await front.engine.talk.approvals.decide(
        front.customer, approval.id, ApprovalDecision(approve=approve, **fields)
    )


async def test_writes_wait_for_one_approval_and_their_answer_goes_out_by_webhook(front, site):
    await front.open("assisted")
    await front.listen(site, "approval.requested", "message.outbound")
    approval = await held(front, "anote", NOTES, answer("Anotado."), interaction="single_task")
    assert ([write.params["text"] for write in approval.writes], front.effects) == (["a", "b"], [])
    await front.business.until(lambda: site.requests)
    await front.business.restart()

    assert (await decide(front, approval)).status == "approved"

    await front.business.until(lambda: site.requests[-1].json["type"] == "message.outbound")
    sent = site.requests[-1].json["data"]
    assert site.requests[0].json["data"]["id"] == approval.id
    assert (sent["text"], sent["signals"]) == ("Anotado.", [{"type": "conversation_ended"}])
    assert front.effects == ["a", "b"]
    await held(front, "oi", HELLO)


@pytest.mark.parametrize(
    ("decision", "said"),
    [
        ({}, ["Olá!"]),
        ({"text": "Bom dia!"}, ["Bom dia!"]),
        ({"approve": False}, []),
        ({"approve": False, "text": "Um momento."}, ["Um momento."]),
    ],
)
async def test_a_draft_is_sent_edited_or_dropped_and_with_no_webhook_opens_the_next_reply(front, decision, said):
    await front.open("assisted")
    approval = await held(front, "oi", HELLO)
    assert (approval.draft, await front.history()) == ("Olá!", ["oi"])

    await decide(front, approval, **decision)

    assert await front.history() == ["oi", *said]
    assert [part["text"] for part in (await front.say("e aí?", HELLO))["outputs"]] == said


async def test_a_rejected_write_never_happens_even_if_the_person_says_yes(front):
    await front.open("assisted")

    await decide(front, await held(front, "anote", NOTES), approve=False)
    await held(front, "sim", HELLO)

    assert front.effects == []


async def test_the_persons_yes_does_not_stand_for_the_operators(front):
    await front.open()
    await front.say("anote", NOTES, context={"variables": {"a": 1}})
    await front.operate("assisted")

    approval = await held(front, "sim")

    assert (approval.kind, front.effects) == ("write", [])


@pytest.mark.parametrize("event", ["message", "takeover"])
async def test_a_newer_message_or_a_takeover_voids_an_approval(front, event):
    await front.open("assisted")
    approval = await held(front, "anote", NOTES)

    await (held(front, "sim", HELLO) if event == "message" else front.take_over())

    with pytest.raises(Conflict, match="voided"):
        await decide(front, approval)
    assert front.effects == []


async def test_a_repeated_message_keeps_its_approval(front):
    await front.open("assisted")

    assert await held(front, "anote", NOTES, id="1") == await held(front, "anote", id="1")


async def test_of_two_decisions_at_once_one_counts(front):
    await front.open("assisted")
    approval = await held(front, "anote", NOTES, answer("Anotado."))

    outcomes = await asyncio.gather(decide(front, approval), decide(front, approval), return_exceptions=True)

    assert sorted(isinstance(outcome, Conflict) for outcome in outcomes) == [False, True]
    assert (front.effects, await front.history()) == (["a", "b"], ["anote", "Anotado."])


async def test_an_approved_question_is_answered_in_its_own_run(front):
    await front.open("assisted")
    await decide(front, await held(front, "anote", question_plan("Qual?", "Azul")))

    await front.say("Azul", NOTES)

    [pending] = (
        await front.engine.talk.approvals.page(front.customer.id, Paging(), ApprovalFilter(status="pending"))
    ).data
    assert (pending.kind, len(await front.runs()), front.effects) == ("write", 1, [])


async def test_an_external_agents_answer_and_signals_wait_for_approval(front, site):
    await front.open("assisted", external={"url": site.url})
    outputs = [{"type": "text", "text": "Vou transferir."}]
    site.script(Raw(200, {"status": "completed", "outputs": outputs, "signals": [{"type": "handoff_requested"}]}))
    approval = await held(front, "oi")
    assert (approval.draft, (await front.record()).status) == ("Vou transferir.", "with_agent")

    await decide(front, approval)

    assert ((await front.record()).status, await front.hear("alô?")) == ("handed_off", "Vou transferir.")


async def test_trying_an_agent_uses_its_draft_and_changes_nothing(front):
    await front.open()
    engine, customer = front.engine, front.customer
    draft = {"name": "a", "channel_account_id": "wa", "instructions": "Rascunho novo."}
    await engine.routing.agents.replace(customer.id, "a", AgentChange(expected_revision="2", config=draft))
    front.model.script(NOTES)

    reply = (await engine.talk.previews.preview(customer, "a", PreviewMessage(text="anote"))).wire()

    assert (reply["status"], reply["signals"][0]["name"], front.effects) == ("action_required", "note", [])
    assert (await engine.talk.operator.page(customer.id, Paging(), ConversationFilter())).data == []
    assert (await engine.talk.approvals.page(customer.id, Paging(), ApprovalFilter())).data == []
    await front.say("oi", HELLO)
    assert ["Rascunho novo." in prompt.system + prompt.user for prompt in front.model.prompts] == [True, False]


@pytest.mark.parametrize(("wish", "signal"), [("handoff", "handoff_requested"), ("end", "conversation_ended")])
async def test_with_no_webhook_an_approved_signal_goes_out_once_with_the_next_reply(front, wish, signal):
    await front.open("assisted")
    await decide(front, await held(front, "tchau", plan(("respondToUser", {wish: True}))))

    replies = [await front.say("alô?", HELLO), await front.say("oi", HELLO)]

    assert [signal in [each["type"] for each in reply.get("signals", [])] for reply in replies] == [True, False]


async def test_a_release_withdraws_a_handoff_that_has_not_gone_out(front):
    await front.open("assisted")
    await decide(front, await held(front, "uma pessoa", plan(("respondToUser", {"handoff": True}))))

    await front.release()

    assert [each["type"] for each in (await front.say("oi", HELLO))["signals"]] == ["action_required"]
