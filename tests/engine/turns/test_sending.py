"""What goes out through a connector, against the stand-ins for Meta, Chatwoot and Evolution API."""

import asyncio
import json
import time
from datetime import timedelta
from itertools import permutations

import pytest

from atende_engine.channels.jelou import HandoffRequested
from atende_engine.core.errors import Invalid
from atende_engine.privacy.people import Subject
from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord
from atende_engine.storage.database import sql
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import CustomerChange
from atende_engine.turns import sender
from atende_engine.turns.operator import OperatorMessage
from atende_engine.turns.replies import saying
from tests.standins.chatwoot import ChatwootStandIn
from tests.standins.evolution import ANA, EvolutionStandIn
from tests.standins.providers import Raw
from tests.standins.whatsapp_cloud import TEMPLATE, AfterTaking, Meta, Person, batch, error

LONG = "\n\n".join(f"{letter * 3000}." for letter in "ab")


async def until(holds):
    async with asyncio.timeout(20):
        while not (await outcome if asyncio.iscoroutine(outcome := holds()) else outcome):  # noqa: ASYNC110
            await asyncio.sleep(0.01)


class Line:
    """One person's conversation through a connector. The test speaks for the agent."""

    def __init__(self, front, platform):
        self.front, self.platform, self.clock, self.customer = front, platform, front.clock, front.customer

    @property
    def talk(self):
        return self.front.engine.talk

    @property
    def db(self):
        return self.talk.inbox.db

    async def open(self, connector, first_message):
        await self.front.open(channel={"connector": connector})
        self.channel = await self.front.engine.routing.channels.get(self.customer.id, "wa")
        [message] = self.parse(first_message)
        meeting = await self.talk.inbox.peers.meet(self.customer, self.channel, message.peer, self.clock(), {})
        self.conversation, statements = meeting
        await self.db.commit(self.customer.id, *statements)
        return self

    def parse(self, body):
        return self.front.engine.routing.connectors.of(self.channel).parse(body)

    async def post(self, *values, **field):
        """Meta's values, or else the last event of another stand-in."""
        body = json.dumps(batch(*values, **field)).encode() if values else self.platform.events[-1][1]
        await self.talk.inbox.receive(self.customer, self.channel, self.parse(body))

    async def reply(self, text, *signals, **changes):
        sessions, answer = self.talk.operator.sessions, saying(text, "pt", *signals).model_copy(update=changes)

        async def say(session, along):
            along += await sessions.record_reply(self.conversation, session, answer)

        await sessions.change(self.conversation, say)

    async def read(self):
        return await self.talk.operator.read(self.customer.id, self.conversation.id, Paging())

    async def deliveries(self):
        return [message.delivery for message in (await self.read()).messages]

    async def until(self, *deliveries):
        async def holds():
            return await self.deliveries() == list(deliveries)

        await until(holds)

    async def until_row(self, where):
        await until(lambda: self.db.fetch(f"SELECT 1 FROM outbox WHERE {where}"))

    async def until_idle(self):
        await until(lambda: self.db.fetch("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM outbox WHERE due_at IS NOT NULL)"))

    async def fault(self):
        return (await self.front.engine.routing.connectors.shown(self.channel)).last_fault


@pytest.fixture
def meta():
    with Meta() as meta:
        yield meta


async def whatsapp(front, meta, **fields):
    first = json.dumps(batch(meta.text(Person(), "oi"))).encode()
    return await Line(front, meta).open(meta.connector(**fields), first)


@pytest.fixture
async def line(front, meta):
    return await whatsapp(front, meta)


@pytest.fixture
async def evolution(front):
    with EvolutionStandIn() as platform:
        platform.says("oi")
        yield await Line(front, platform).open(platform.connector, platform.events[-1][1])


@pytest.fixture
async def chatwoot(front):
    with ChatwootStandIn() as platform:
        platform.says(ticket := platform.start(), "oi")
        yield await Line(front, platform).open(platform.connector, platform.events[-1][1]), ticket


async def test_a_retried_message_keeps_its_place(line, meta):
    meta.fail(error(131056))
    await line.reply("um")
    await line.reply("dois")
    await line.until_row("attempts = 1")
    line.clock.advance(seconds=1)
    await line.until("sent", "sent")
    assert [message.text for message in meta.taken] == ["um", "dois"]


async def test_messages_that_wait_are_not_sent_once_their_customer_is_deleted(line, meta, monkeypatch):
    meta.fail(error(131056))
    await line.reply("um")
    await line.reply("dois")
    await line.until_row("attempts = 1")
    commit = line.db.commit

    async def deleted_by_another_replica(id, *statements):
        await commit(id, *statements, *[sql("UPDATE customers SET is_deleted = 1")] * len(meta.taken))

    monkeypatch.setattr(line.db, "commit", deleted_by_another_replica)
    line.clock.advance(seconds=1)
    await until(lambda: meta.taken)
    await line.front.engine.lifecycle.drain()

    assert [message.text for message in meta.taken] == ["um"]


async def test_when_retries_run_out_a_person_is_asked_for(line, meta, monkeypatch):
    monkeypatch.setattr(sender, "BACKOFF_SECONDS", (0, 0))
    meta.fail(*[error(131056)] * 3)
    await line.reply(LONG)
    await line.until_idle()
    read = await line.read()
    assert (read.messages[0].delivery, read.handoff_reason, read.status) == ("failed", "undelivered", "with_agent")
    assert "131056" in read.messages[0].delivery_reason
    assert (len(meta.requests), meta.taken) == (3, [])


async def test_an_expired_token_is_the_channels_fault_until_a_message_goes(line, meta):
    token, meta.token = meta.token, "another"
    await line.reply("um")
    await line.until("failed")
    assert await line.fault()
    meta.token = token
    await line.reply("dois")
    await line.until("failed", "sent")
    assert not await line.fault()


@pytest.mark.parametrize(("has_receipt", "ending"), [(True, ("delivered", None)), (False, ("unknown", "undelivered"))])
async def test_a_lost_answer_is_never_sent_again(line, meta, has_receipt, ending):
    meta.fail(AfterTaking(Raw(None)))
    await line.reply("um")
    await line.until("unknown")
    assert not (await line.read()).handoff_reason
    if has_receipt:
        await line.post(meta.status(meta.taken[0], "delivered"))
    line.clock.advance(minutes=2)
    await line.until_idle()
    read = await line.read()
    assert (read.messages[0].delivery, read.handoff_reason) == ending
    assert len(meta.taken) == 1


async def test_a_restart_sends_what_waited_and_not_what_had_begun(line, meta):
    meta.fail(AfterTaking(Raw(200, delay=60)))
    await line.reply("um")
    await line.reply("dois")
    await until(lambda: meta.taken)
    await line.front.business.restart()
    await line.until("unknown", "sent")
    assert [message.text for message in meta.taken] == ["um", "dois"]


async def test_receipts_end_the_same_in_any_order(line, meta):
    orders = list(permutations(["sent", "delivered", "read"]))
    for _ in orders:
        await line.reply("oi")
    await line.until_idle()
    for place, order in enumerate(orders):
        for count, status in enumerate(order, 1):
            await line.post(meta.status(meta.taken[place], status))
            assert (await line.deliveries())[place] == max(order[:count], key=["sent", "delivered", "read"].index)


async def test_a_receipt_counts_only_in_its_own_channel(line, meta):
    await line.reply("um")
    await line.until("sent")
    receipt = line.parse(json.dumps(batch(meta.status(meta.taken[0], "read"))).encode())
    await line.talk.inbox.receive(line.customer, line.channel.model_copy(update={"id": "another"}), receipt)
    assert await line.deliveries() == ["sent"]


async def test_a_long_reply_is_as_far_along_as_its_worst_piece(line, meta):
    await line.reply(LONG)
    await line.until("sent")
    await line.post(meta.status(meta.taken[0], "read"))
    assert await line.deliveries() == ["sent"]
    await line.post(meta.status(meta.taken[1], "delivered"))
    assert await line.deliveries() == ["delivered"]


async def test_a_receipt_and_an_echo_may_come_before_the_call_returns(evolution):
    platform, route, returning = evolution.platform, evolution.platform.route, []

    def held(request):
        reply = route(request)
        while not returning:
            time.sleep(0.005)
        return reply

    platform.route = held
    await evolution.reply("um")
    try:
        await until(lambda: platform.received[ANA])
        id = platform.received[ANA][0]["id"]
        platform.update(id, "READ")
        await evolution.post()
        platform.staff_says("um", id=id)
        await evolution.post()
    finally:
        returning.append(True)
    await evolution.until_idle()
    assert (await evolution.deliveries(), (await evolution.read()).status) == (["read"], "with_agent")


async def test_a_number_with_another_lid_is_another_person(evolution):
    async def whose(jid, **key):
        evolution.platform.says("oi", jid, **key)
        [message] = evolution.parse(evolution.platform.events[-1][1])
        peers, now = evolution.talk.inbox.peers, evolution.clock()
        conversation, statements = await peers.meet(evolution.customer, evolution.channel, message.peer, now, {})
        await evolution.db.commit(evolution.customer.id, *statements)
        return conversation.id

    former, new = await whose("1@lid", remoteJidAlt=ANA), await whose("2@lid", remoteJidAlt=ANA)
    assert new != former == evolution.conversation.id
    assert [await whose(jid) for jid in ("1@lid", ANA, "2@lid")] == [former, new, new]
    assert await whose("2@lid", remoteJidAlt=ANA) == new


async def test_the_echo_of_an_unknown_message_settles_it(evolution):
    evolution.platform.fail("sendText", Raw(None), after_acting=True)
    await evolution.reply("Olá, Ana")
    await evolution.until("unknown")
    evolution.platform.staff_says("Olá, Ana")
    await evolution.post()
    assert (await evolution.deliveries(), (await evolution.read()).status) == (["sent"], "with_agent")


@pytest.mark.parametrize("told_by", ["the clock", "the answer", "a receipt"])
@pytest.mark.parametrize("template", [TEMPLATE, None])
async def test_after_24_hours_it_goes_once_in_the_template_or_fails(front, meta, told_by, template):
    line = await whatsapp(front, meta, template=template)
    if told_by == "the clock":
        line.clock.advance(hours=25)
    elif told_by == "the answer":
        meta.fail(error(131047))
    await line.reply(LONG)
    await line.until_idle()
    if told_by == "a receipt":
        await line.post(*(meta.status(each, "failed", 131047) for each in meta.taken))
        await line.until_idle()
    read = await line.read()
    templates = [each for each in meta.taken if each.body["type"] == "template"]
    expected = ("sent", None, 1) if template else ("failed", "undelivered", 0)
    assert (read.messages[0].delivery, read.handoff_reason, len(templates)) == expected


async def test_the_agent_does_not_talk_over_staff_and_gets_it_back_when_they_are_quiet(line, meta):
    async def is_back():
        return (await line.read()).status == "with_agent"

    meta.fail(error(131056))
    await line.reply("um")
    await line.until_row("attempts = 1")
    echo = meta.echo(Person(), "Aqui é a Bia")
    for _ in range(2):
        await line.post(echo, field="smb_message_echoes")
    await line.until_idle()
    read = await line.read()
    assert [(each.author, each.delivery) for each in read.messages] == [("agent", "failed"), ("operator", None)]
    assert (read.status, read.handoff_reason, meta.taken) == ("taken_over", None, [])

    line.clock.advance(minutes=50)
    await line.post(meta.echo(Person(), "Já vejo"), field="smb_message_echoes")
    line.clock.advance(minutes=20)
    later = "SELECT 1 FROM jobs WHERE kind = 'give_back' AND due_at > '2026-03-10T16:30'"
    await until(lambda: line.db.fetch(later))
    assert not await is_back()
    line.clock.advance(minutes=41)
    await until(is_back)


async def test_an_operators_message_goes_out_in_whatsapps_formatting(line, meta):
    await line.talk.operator.take_over(line.customer, line.conversation.id)
    await line.talk.operator.say(line.customer, line.conversation.id, OperatorMessage(text="É **amanhã**"))
    await line.until("sent")
    assert meta.taken[0].text == "É *amanhã*"


async def test_a_follow_up_that_the_person_asked_for_needs_no_webhook(line, meta):
    followups, at = line.front.engine.outbound.followups, line.clock() + timedelta(hours=1)
    assert not await followups.lacks(line.customer.id)
    owner = line.conversation.owner(line.customer)
    followup, statements = await followups.draft(owner, "run", "Tome o remédio", at, line.conversation.key)
    with pytest.raises(Invalid, match="nobody would get"):
        await followups.draft(Audience(line.customer, None, "wa"), "run", "Cobrar", at, line.conversation.key)
    await line.db.commit(line.customer.id, *statements)
    line.clock.advance(hours=2)
    await line.until("sent")
    assert meta.taken[0].text == "Tome o remédio"
    assert (await followups.get(line.customer.id, followup.id)).status == "fired"


async def test_a_reminder_goes_to_its_records_owner(line, meta):
    records = line.front.engine.data.records
    reminder = {"field": "inicio", "hours_before": 24, "message": "Sua consulta é **amanhã**"}
    schema = {"properties": {"inicio": {"type": "string", "format": "date-time"}}}
    await records.collections.create(line.customer, NewCollection(name="visitas", schema=schema, reminders=[reminder]))
    lead = await records.create(line.customer, "leads", NewRecord(data={"phone": line.conversation.end_user.phone}))
    await records.create(line.customer, "visitas", NewRecord(data={"inicio": "2026-03-11T18:00:00Z"}, lead_id=lead.id))
    await line.reply("Marcado")
    line.clock.advance(hours=4)
    await line.until("sent", "sent")
    assert meta.taken[1].text == "Sua consulta é *amanhã*"


async def test_erasure_takes_what_waits_to_be_sent(line, meta):
    meta.fail(error(131056))
    await line.reply("um segredo")
    await line.until_row("attempts = 1")
    await line.front.engine.privacy.erasure.erase(
        line.customer, Subject(contact=line.conversation.ref, channel_id="wa")
    )
    assert not await line.db.fetch("SELECT 1 FROM outbox")


async def test_a_handoff_opens_chatwoot_after_its_reply_and_a_release_hands_it_back(chatwoot):
    line, ticket = chatwoot
    line.platform.fail("/messages", Raw(429))
    await line.reply("Vou chamar alguém", HandoffRequested(reason="quer trocar o pedido"))
    await line.until_row("attempts = 1")
    assert (ticket.status, ticket.notes) == ("pending", [])
    line.clock.advance(seconds=1)
    await line.until_idle()
    [note] = ticket.notes
    assert (ticket.status, ticket.texts) == ("open", ["Vou chamar alguém"])
    assert "quer trocar o pedido" in note
    assert "- Agente: Vou chamar alguém" in note

    line.platform.set_status(ticket, "open")
    await line.post()
    assert (await line.read()).handoff_reason
    line.clock.advance(hours=3)
    assert (await line.read()).status == "handed_off"
    await line.talk.operator.release(line.customer, line.conversation.id)
    await line.until_idle()
    assert (ticket.status, (await line.read()).status) == ("pending", "with_agent")


@pytest.mark.parametrize("status", [500, 502, 503, 504])
async def test_a_proxys_error_after_chatwoot_took_a_reply_does_not_send_it_again(chatwoot, status):
    line, ticket = chatwoot
    line.platform.fail("/messages", Raw(status), after_acting=True)
    await line.reply("um")
    await line.until_row("state = 'unknown' OR attempts = 1")
    line.clock.advance(minutes=2)
    await line.until_idle()
    assert (ticket.texts, await line.deliveries()) == (["um"], ["unknown"])


@pytest.mark.parametrize(
    ("path", "faults", "after_acting", "notes"),
    [
        ("/toggle_status", [Raw(502)] * 2, False, 1),
        ("/messages", [Raw(None)], True, 1),
        ("/messages", [Raw(429)], False, 1),
        ("/messages", [Raw(429)] * 3, False, 0),
        ("/messages", [Raw(422)], False, 0),
    ],
)
async def test_a_handoff_opens_chatwoot_with_at_most_one_note(chatwoot, monkeypatch, path, faults, after_acting, notes):
    line, ticket = chatwoot
    monkeypatch.setattr(sender, "BACKOFF_SECONDS", (0, 0))
    line.platform.fail(path, *faults, after_acting=after_acting)
    await line.talk.operator.take_over(line.customer, line.conversation.id)
    await line.until_idle()
    assert (ticket.status, len(ticket.notes)) == ("open", notes)


async def test_a_restart_does_not_repeat_a_handoffs_note(chatwoot):
    line, ticket = chatwoot
    line.platform.fail("/messages", Raw(200, delay=60), after_acting=True)
    await line.talk.operator.take_over(line.customer, line.conversation.id)
    await until(lambda: ticket.notes)
    await line.front.business.restart()
    await line.until_idle()
    assert (ticket.status, len(ticket.notes)) == ("open", 1)


async def test_chatwoots_status_takes_a_conversation_and_gives_it_back(chatwoot):
    line, ticket = chatwoot
    for status, ours in [("open", "taken_over"), ("resolved", "with_agent")]:
        line.platform.set_status(ticket, status)
        await line.post()
        assert (await line.read()).status == ours
    assert not line.platform.requests


async def test_out_of_hours_chatwoot_opens_it_only_when_the_business_does(chatwoot):
    line, ticket = chatwoot
    change = CustomerChange(expected_revision=line.customer.revision, name="Loja", hours={"wed": ["09:00-18:00"]})
    await line.front.engine.tenancy.customers.replace(line.customer.id, change)
    await line.reply("Voltamos amanhã", HandoffRequested(), is_after_hours=True)
    await line.until_row("kind = 'to_staff' AND due_at > '2026-03-11'")
    await line.reply("Sigo aqui")
    await line.until("sent", "sent")
    assert ticket.status == "pending"
    line.clock.advance(hours=24)
    await line.until_idle()
    assert (ticket.status, len(ticket.notes)) == ("open", 1)
