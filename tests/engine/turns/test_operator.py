"""The list of conversations that a person works from, and what they say in one."""

import asyncio

import pytest

from atende_engine.core.errors import Conflict
from atende_engine.storage.database import sql
from atende_engine.storage.tables import Paging
from atende_engine.storage.versions import migrations_after
from atende_engine.turns.listing import ConversationFilter
from atende_engine.turns.operator import OperatorMessage
from tests.standins.agent import completed
from tests.standins.replies import plan, small_talk


async def listed(front, paging=None, **only):
    return await front.engine.talk.operator.page(front.customer.id, paging or Paging(), ConversationFilter(**only))


async def waiting(front, paging=None):
    return [each.key for each in (await listed(front, paging, needs_person=True)).data]


async def upgrade_again(front, version, undoing):
    db = front.engine.privacy.retention.db
    _, script = migrations_after(version - 1, db.dialect)[0]
    await db.commit(
        front.customer.id, sql(undoing), *(sql(statement) for statement in script.split(";") if "UPDATE" in statement)
    )


async def reply(front, text, request_key=None, key="ana"):
    [conversation] = (
        await front.engine.talk.operator.page(front.customer.id, Paging(), ConversationFilter(key=key))
    ).data
    await front.engine.talk.operator.say(
        front.customer, conversation.id, OperatorMessage(text=text, request_key=request_key)
    )


async def test_a_persons_message_is_said_once_under_its_key_however_it_is_repeated(front):
    await front.open()
    await front.say("oi", small_talk("Olá!"))
    await asyncio.gather(*(reply(front, "Já vejo.", "k") for _ in range(50)))
    assert await front.hear("ok") == "Já vejo."

    await front.business.restart()
    await reply(front, "Já vejo.", "k")
    with pytest.raises(Conflict) as refusal:
        await reply(front, "Outra coisa.", "k")
    assert refusal.value.code == "request_key_reused"
    assert await front.history() == ["oi", "Olá!", "Já vejo.", "ok"]


async def test_a_key_is_its_conversations_own_and_the_latest_hundred_are_remembered(front):
    await front.open()
    for key in ("bia", "ana"):
        await front.say("oi", small_talk("Olá!"), key=key)
    await reply(front, "Outra coisa.", "1", key="bia")
    for request_key in [*map(str, range(101)), None, None, "1"]:
        await reply(front, "eco", request_key)
    assert (await front.history()).count("eco") == 103

    await reply(front, "eco", "0")
    assert (await front.history()).count("eco") == 104


async def test_a_listed_conversation_has_its_users_name_and_the_start_of_its_last_message(front):
    await front.open()
    await front.say("oi", small_talk("á" * 300), user={"name": "Ana"})

    [conversation] = (await listed(front)).data
    assert (conversation.user_name, conversation.last_message.text) == ("Ana", "á" * 200)


async def test_those_that_need_a_person_are_paged_alone(front):
    await front.open()
    await front.say("oi", small_talk("Olá!"), key="ana")
    await front.take_over()
    await front.say("uma pessoa", plan(("respondToUser", {"handoff": True})), key="bia")
    await front.say("oi", small_talk("Olá!"), key="caio")
    await front.operate("assisted")
    await front.say("oi", small_talk("Olá!"), key="davi")

    first = await listed(front, Paging(page_size=2), needs_person=True)
    assert [each.key for each in first.data] == ["davi", "bia"]
    assert await waiting(front, Paging(page_token=first.next_page_token)) == ["ana"]
    front.clock.advance(minutes=61)
    await front.release()
    assert await waiting(front) == ["davi", "bia"]


async def test_conversations_are_paged_by_their_last_message_also_after_an_upgrade(front):
    await front.open()
    for key in ("ana", "bia", "caio", "ana"):
        await front.say("oi", small_talk("Olá!"), key=key)

    for _ in range(2):
        first = await listed(front, Paging(page_size=2), order_by="last_message_at")
        rest = await listed(front, Paging(page_token=first.next_page_token), order_by="last_message_at")
        assert [each.key for each in first.data + rest.data] == ["ana", "caio", "bia"]
        await upgrade_again(front, 18, "UPDATE conversations SET last_message_at = ''")
    assert [each.key for each in (await listed(front)).data] == ["caio", "bia", "ana"]


async def test_an_upgrade_finds_who_needs_a_person_whatever_an_agents_variables_hold(front, site):
    variables = {"is_taken_over": True, "approval_id": "x", "note": "\x00 \\u0000"}
    site.script(completed("Olá!", signals=[{"type": "variables_set", "variables": variables}]))
    await front.open(external={"url": site.url})
    await front.hear("oi", key="caio")
    site.script(completed("Olá!"), completed("Um momento.", signals=[{"type": "handoff_requested"}]))
    await front.hear("oi", key="ana")
    await front.take_over()
    await front.hear("uma pessoa", key="bia")

    await upgrade_again(front, 17, "UPDATE sessions SET needs_person_until = NULL")

    assert await waiting(front) == ["bia", "ana"]
    front.clock.advance(minutes=61)
    assert await waiting(front) == ["ana"]
