"""What an operator sees of a decision, a delivery and a handoff afterwards."""

import asyncio

import pytest

from atende_engine.core.errors import Invalid
from atende_engine.privacy.people import Subject
from atende_engine.storage.database import sql
from atende_engine.storage.tables import Paging
from atende_engine.turns.approvals import ApprovalFilter
from tests.engine.turns.test_approvals import HELLO, NOTES, decide, held
from tests.engine.turns.test_listing import HANDOFF
from tests.engine.turns.test_operator import reply, waiting
from tests.standins.agent import completed
from tests.standins.providers import Raw
from tests.standins.replies import answer, plan, question_plan

PICTURE = {"type": "media", "url": "https://example.com/a.png", "mediaType": "image/png"}
BUTTONS = {"type": "choices", "text": "Qual cor?", "choices": [{"id": "1", "label": "Azul"}]}


async def delivery(front):
    said = [each for each in (await front.record()).messages if each.author == "operator"][-1]
    return said.delivery, said.delivery_reason


async def comes_to(front, *state):
    async with asyncio.timeout(10):
        while await delivery(front) != state:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_an_approved_write_that_fails_says_why_and_the_operators_text_is_not_sent(front):
    await front.open("assisted")
    approval = await held(front, "anote", plan(("note", {"text": "a"})), answer("Não deu."), answer("Não deu."))
    front.fault = Invalid("the notebook is full")

    decided = await decide(front, approval, text="Pronto, anotei.")

    assert (decided.outcome, decided.failure) == ("failed", "the notebook is full")
    assert "Pronto, anotei." not in await front.history()
    assert [(event.type, event.reason) for event in (await front.record()).events] == [("approval", "failed")]


async def test_an_approved_write_that_works_is_done(front):
    await front.open("assisted")
    approval = await held(front, "anote", NOTES, answer("Anotado."))

    decided = await decide(front, approval)

    assert (approval.outcome, decided.outcome, decided.failure) == (None, "done", None)


@pytest.mark.parametrize("act", ["take over", "reply"])
async def test_an_operator_who_steps_in_during_an_approved_write_is_not_talked_over(front, monkeypatch, act):
    await front.open("assisted")
    approval = await held(front, "anote", NOTES, answer("Anotado."))
    complete = front.model.complete

    async def after_stepping_in(*args, **named):
        await (front.take_over() if act == "take over" else reply(front, "Eu vejo isso.", "k"))
        return await complete(*args, **named)

    monkeypatch.setattr(front.model, "complete", after_stepping_in)

    assert ((await decide(front, approval)).outcome, front.effects) == ("stopped", ["a", "b"])
    assert "Anotado." not in await front.history()


@pytest.mark.parametrize("edited", ["words", "draft"])
async def test_editing_a_draft_keeps_its_picture_and_buttons(front, site, edited):
    await front.open("assisted", external={"url": site.url})
    outputs = [{"type": "text", "text": "Veja."}, PICTURE, BUTTONS]
    site.script(Raw(200, {"status": "completed", "outputs": outputs}), completed("Ok."))
    approval = await held(front, "oi")
    assert (approval.parts, approval.words) == (outputs, "Veja.\n\nQual cor?")

    await decide(front, approval, text=getattr(approval, edited).replace("Veja", "Olhe"))

    words, picture, buttons = (await front.record()).messages[-1].parts
    assert (words["text"], picture, buttons["choices"]) == ("Olhe.\n\nQual cor?", PICTURE, BUTTONS["choices"])


async def test_an_edited_question_is_still_answered_in_its_own_run(front):
    await front.open("assisted")
    await decide(front, await held(front, "anote", question_plan("Qual?", "Azul")), text="Qual cor?")

    sent = (await front.say("1", NOTES))["outputs"]

    assert (sent, len(await front.runs())) == ([BUTTONS], 1)


async def test_replying_by_hand_settles_the_draft(front):
    await front.open("assisted")
    await held(front, "oi", HELLO)

    await reply(front, "Bom dia!")

    [approval] = (await front.engine.talk.approvals.page(front.customer.id, Paging(), ApprovalFilter())).data
    assert (approval.status, (await front.record()).waiting_since) == ("voided", None)


async def test_a_message_with_no_way_out_is_pending_until_a_reply_carries_it(front):
    await front.open()
    await front.say("oi", HELLO)
    await reply(front, "Bom dia!")
    assert await delivery(front) == ("pending", "next_reply")

    await front.say("alô")

    assert await delivery(front) == ("sent", None)


@pytest.mark.parametrize("is_deleted", [False, True])
async def test_a_message_by_webhook_shows_how_its_delivery_goes(front, site, is_deleted):
    await front.open()
    await front.say("oi", HELLO)
    await front.listen(site, "message.outbound")
    site.script(Raw(500, {}))
    await reply(front, "Bom dia!")
    await comes_to(front, "pending", "the URL answered HTTP 500")

    if is_deleted:
        [webhook] = (await front.engine.outbound.webhooks.page(front.customer.id, Paging())).data
        await front.engine.outbound.webhooks.delete(front.customer.id, webhook.id)
    front.clock.advance(seconds=2)

    await comes_to(front, *(("failed", "the webhook was deleted") if is_deleted else ("sent", None)))


async def test_events_stand_between_the_messages_on_every_page_and_are_no_messages(front):
    await front.open()
    await front.say("uma pessoa", HANDOFF)
    for _ in range(2):
        await front.take_over()
    await reply(front, "Oi!")
    for _ in range(2):
        await front.release()
    record, lines, token = await front.record(), [], ""

    for _ in record.messages:
        page = await front.engine.talk.operator.read(
            front.customer.id, record.id, Paging(page_size=1, page_token=token)
        )
        assert all(event.after_message_id == page.messages[0].id for event in page.events)
        lines[:0], token = [page.messages[0].author, *(event.type for event in page.events)], page.next_page_token

    assert lines == ["user", "agent", "handoff", "takeover", "operator", "release"]
    assert (record.events[0].reason, await waiting(front)) == ("the agent asked for a person", [])


@pytest.mark.parametrize("end", ["erasure", "retention"])
async def test_events_are_exported_and_go_with_the_persons_data(front, end):
    await front.open()
    await front.say("uma pessoa", HANDOFF)
    privacy, subject = front.engine.privacy, Subject(contact="usr_ana", channel_id="wa")
    [conversation] = (await privacy.export.of(front.customer, subject)).conversations
    assert [event.type for event in conversation.events] == ["handoff"]

    if end == "erasure":
        await privacy.erasure.erase(front.customer, subject)
    else:
        body = front.customer.model_copy(update={"retention_days": 1}).model_dump_json()
        await privacy.retention.db.commit(
            front.customer.id, sql("UPDATE customers SET body = ?", body)._replace(invalidates_cache=True)
        )
        front.clock.advance(days=2)
        await privacy.retention.sweep()

    assert not await privacy.retention.db.fetch("SELECT id FROM conversation_events")
