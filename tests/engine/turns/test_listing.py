"""Finding a conversation, and the queue of those who wait."""

import json

import pytest

from atende_engine.core.errors import Invalid
from atende_engine.records.records import NewRecord
from atende_engine.storage.database import sql
from atende_engine.storage.tables import Paging
from tests.engine.turns.test_approvals import HELLO, decide, held
from tests.engine.turns.test_operator import listed, reply, upgrade_again, waiting
from tests.standins.replies import plan

HANDOFF = plan(("respondToUser", {"handoff": True}))
QUEUE = {"needs_person": True, "order_by": "waiting_since"}


async def found(front, q):
    return sorted(each.key for each in (await listed(front, q=q)).data)


async def add_lead(front, **data):
    await front.engine.data.records.create(front.customer, "leads", NewRecord(data=data))


async def test_a_conversation_is_found_by_a_name_a_phone_or_a_messages_words(front):
    await front.open()
    await add_lead(front, name="Conceição Prado", phone="(21) 99111-2233", email="zebra@example.com")
    await front.say("oi", HELLO, key="k1", user={"name": "João da Silva", "phone": "+551187654321"})
    await front.say("Vocês vendem coleiras?", HELLO, key="k2", user={"name": "Joana"})
    await front.say("oi", HELLO, key="site:k3", user={"phone": "5521991112233"})
    wanted = {
        "JOAO": ["k1"],
        "ilva joã": ["k1"],
        "joa": ["k1", "k2"],
        "(11) 98765-4321": ["k1"],
        "011 8765 4321": ["k1"],
        "98765-4321": ["k1"],
        "4321": ["k1"],
        "joao 4321": ["k1"],
        "joana 4321": [],
        "(12) 98765-4321": [],
        "coleira": ["k2"],
        "conceicao pra": ["site:k3"],
        "k3": ["site:k3"],
        "zebra": [],
        "%": [],
        "'\"\0*": [],
    }

    assert {q: await found(front, q) for q in wanted} == wanted


async def test_a_search_behind_a_backlog_finds_the_newest_and_does_not_wait_for_the_rest(front, monkeypatch):
    monkeypatch.setattr("atende_engine.search.conversations.CATCH_UP_SECONDS", 0)
    for module in ("records.conversation_notes", "search.spotlight_sqlite", "search.spotlight_postgres"):
        monkeypatch.setattr(f"atende_engine.{module}.BATCH", 2)
    await front.open()
    for number in range(5):
        await front.say("coleira", HELLO, key=f"k{number}", user={"name": "Joana"})

    first = await found(front, "coleira")

    assert "k4" in first
    assert "k0" not in first
    assert "k4" in await found(front, "joana")
    await found(front, "joana")
    assert len(await found(front, "joana")) == 5


async def test_a_name_outlasts_a_turn_without_it_and_a_phone_does_not(front):
    await front.open()
    await front.say("oi", HELLO, user={"name": "Mariana", "phone": "+5511987654321"})
    assert ((await front.record()).phone, await found(front, "4321")) == ("+5511987654321", ["ana"])

    await front.say("oi", HELLO)

    record = await front.record()
    assert (record.user_name, record.phone, record.end_user.name) == ("Mariana", None, None)
    assert (await found(front, "mariana"), await found(front, "4321")) == (["ana"], [])


async def test_a_saved_scenario_hides_a_name_that_the_last_turn_came_without(front):
    await front.open()
    await front.say("sou a Mariana", HELLO, user={"name": "Mariana"})
    await front.say("oi", HELLO)

    saved = await front.engine.privacy.scenarios.of(front.customer, (await front.record()).id)

    assert "sou a Alex" in saved.yaml
    assert "Mariana" not in saved.yaml


@pytest.mark.parametrize("change", ["not vouched for", "shared"])
async def test_a_lead_names_a_row_only_while_the_person_is_taken_for_it(front, change):
    await front.open()
    await add_lead(front, name="Conceição", phone="(21) 99111-2233")
    await front.say("oi", HELLO, user={"phone": "+5521991112233"})
    assert (await front.record()).user_name == "Conceição"

    await (add_lead(front, name="Rui", phone="21991112233") if change == "shared" else front.say("oi", HELLO))

    assert ((await front.record()).user_name, await found(front, "conceição")) == (None, [])


async def test_a_longer_list_takes_no_more_queries(front, monkeypatch):
    await front.open()
    for n in range(6):
        await front.say("oi", HELLO, key=f"k{n}", user={"phone": f"+551198765432{n}"})
    db, queries = front.engine.privacy.retention.db, []
    fetch = db.fetch
    monkeypatch.setattr(db, "fetch", lambda query, *args: queries.append(query) or fetch(query, *args))
    counts = []

    for size in (1, 6):
        await listed(front, Paging(page_size=size))
        counts.append(sum("jobs" not in query for query in queries))
        queries.clear()

    assert counts[1] <= counts[0]


async def test_the_longest_wait_is_first_and_paging_holds_while_the_queue_changes(front):
    await front.open()
    await front.say("oi", HELLO)
    await front.take_over()
    for key in ("bia", "caio", "davi"):
        await front.say("uma pessoa", HANDOFF, key=key)
    front.clock.advance(days=2)

    first = await listed(front, Paging(page_size=2), **QUEUE)
    await front.say("uma pessoa!", HANDOFF, key="caio")
    await reply(front, "Oi!", key="davi")
    await front.say("uma pessoa", HANDOFF, key="eva")
    rest = await listed(front, Paging(page_token=first.next_page_token), **QUEUE)

    assert ([each.key for each in first.data], first.waiting_count) == (["bia", "caio"], 3)
    assert [(each.key, bool(each.waiting_since)) for each in rest.data] == [
        ("eva", True),
        ("ana", False),
        ("davi", False),
    ]
    assert [each.key for each in (await listed(front, q="caio", **QUEUE)).data] == ["caio"]
    with pytest.raises(Invalid, match="needs_person"):
        await listed(front, order_by="waiting_since")


async def test_writing_again_under_a_draft_keeps_the_place_in_the_queue(front):
    await front.open("assisted")
    for key in ("ana", "bia", "ana"):
        await held(front, "oi", HELLO, key=key)

    assert [each.key for each in (await listed(front, **QUEUE)).data] == ["ana", "bia"]


@pytest.mark.parametrize("approve", [True, False])
async def test_a_drafted_handoff_waits_at_once_and_once_whatever_the_decision(front, approve):
    await front.open("assisted")
    approval = await held(front, "uma pessoa", HANDOFF)
    since = (await front.record()).person_requested_at

    await decide(front, approval, approve)

    record = await front.record()
    assert (bool(since), record.person_requested_at, await waiting(front)) == (True, since, ["ana"])
    assert [event.type for event in record.events] == ["handoff", "approval" if approve else "rejection"]


async def test_an_upgrade_keeps_those_who_wait(front):
    await front.open()
    await front.say("uma pessoa", HANDOFF, key="long ago")
    front.clock.advance(days=9)
    for key in ("ana", "bia", "answered"):
        await front.say("uma pessoa", HANDOFF, key=key)
    await reply(front, "Oi!", key="answered")
    db = front.engine.privacy.retention.db
    for row in await db.fetch("SELECT id, body FROM sessions"):
        body = json.loads(row["body"]) | {"variables": {"note": "\0"}}
        del body["person_request"], body["waiting_since"]
        released = "UPDATE sessions SET body = ?, needs_person_until = ? WHERE id = ?"
        await db.commit(front.customer.id, sql(released, json.dumps(body), body["handoff_until"], row["id"]))

    await upgrade_again(front, 32, "UPDATE sessions SET place_in_queue = '9999'")

    front.clock.advance(days=1)
    queue = await listed(front, **QUEUE)
    assert [(each.key, bool(each.person_requested_at)) for each in queue.data] == [("ana", True), ("bia", True)]
    assert queue.waiting_count == 2
