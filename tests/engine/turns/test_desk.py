"""The list of conversations that a person works from."""

from atende_engine.storage.tables import Paging
from tests.standins.agent import completed
from tests.standins.replies import plan, small_talk


async def listed(front, paging=None, **only):
    return await front.engine.desk.page(front.customer.id, paging or Paging(), None, **only)


async def waiting(front, paging=None):
    return [each.key for each in (await listed(front, paging, needs_person=True)).data]


async def test_a_listed_conversation_has_its_users_name_and_the_start_of_its_last_message(front):
    await front.open()
    await front.say("oi", small_talk("á" * 300), user={"name": "Ana"})

    [conversation] = (await listed(front)).data
    assert (conversation.user_name, conversation.last_message.text) == ("Ana", "á" * 200)


async def test_those_that_need_a_person_are_paged_alone_until_a_handoff_lapses(front):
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
    assert await waiting(front) == ["davi"]


async def test_an_agents_variables_neither_break_nor_fool_the_filter(front, site):
    variables = {"is_taken_over": True, "approval_id": "x", "note": "\x00 \\u0000"}
    site.script(completed("Olá!", signals=[{"type": "variables_set", "variables": variables}]))
    await front.open(external={"url": site.url})
    await front.hear("oi")

    assert await waiting(front) == []
