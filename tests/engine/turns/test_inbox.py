"""Messages that come through a connector, against the stand-in for Meta."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from atende_engine.actions.action import Effect, Origin, Params, Result, action
from atende_engine.channels.connectors.connector import WebhookCall
from atende_engine.core.clock import timestamp
from atende_engine.core.errors import Unavailable
from atende_engine.core.language import say
from atende_engine.models.chat import ModelError
from atende_engine.privacy.people import Subject
from atende_engine.records.identity import Identity
from atende_engine.records.records import NewRecord
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.customers import CustomerChange
from atende_engine.tenancy.usage import BudgetExceeded
from atende_engine.turns.approvals import ApprovalDecision
from atende_engine.turns.inbox import MAX_WAITING
from atende_engine.turns.operator import OperatorMessage
from tests.standins.providers import Raw
from tests.standins.replies import plan, question_plan, small_talk
from tests.standins.whatsapp_cloud import Meta, Person, batch, error, signed

ANA = Person()
NOTE = plan(("note", {"text": "isto"}))
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


class Phone:
    def __init__(self, front, meta):
        self.front, self.meta, self.clock, self.model = front, meta, front.clock, front.model

    async def stored(self, query, *args):
        return await self.front.engine.talk.inbox.db.fetch(query, *args)

    async def open(self, channel=(), **config):
        await self.front.open(channel={"connector": self.meta.connector()} | dict(channel), **config)

    def message(self, type, content, person=ANA, ago=0, **fields):
        return self.meta.message(person, type, content, at=self.clock().timestamp() - ago, **fields)

    def text(self, body, **fields):
        return self.message("text", {"body": body}, **fields)

    async def post(self, *values, engine=None, **field):
        engine, customer = engine or self.front.engine, self.front.customer
        values = [self.text(each) if isinstance(each, str) else each for each in values]
        body = json.dumps(batch(*values, **field)).encode()
        call = WebhookCall({name.lower(): value for name, value in signed(body).items()}, body)
        await engine.talk.inbox.receive(customer, *await engine.routing.hooks.read(customer.id, "wa", call))

    async def settle(self):
        """Lets time pass until nothing waits, and gives all that the person has received."""
        busy = "SELECT due_at FROM jobs WHERE kind IN ('burst', 'send') AND due_at < ? ORDER BY due_at"
        soon = timestamp(self.clock() + timedelta(hours=12))  # A handoff may wait for the business to open.
        async with asyncio.timeout(20):
            while jobs := await self.stored(busy, soon):
                if not await self.stored("SELECT name FROM leases"):  # A jump would make them lapse.
                    self.clock.now = max(self.clock.now, datetime.fromisoformat(jobs[0]["due_at"]))
                await asyncio.sleep(0.01)
        return [message.text for message in self.meta.taken]

    async def say(self, *values, script=()):
        """The replies to these."""
        before = len(self.meta.taken)
        self.model.script(*script)
        await self.post(*values)
        return (await self.settle())[before:]

    async def propose(self):
        [question] = await self.say("anote", script=[NOTE])
        assert question.endswith("Confirma?")
        return self.meta.taken[-1]

    async def propose_a_mail(self, meanwhile=None):
        """Gives the mails that go out. `meanwhile` runs between the yes and the sending."""
        sent, calls = [], []

        async def mail(params: Params, run) -> Result:
            """Send something."""
            calls.append(params)
            if meanwhile and len(calls) == 2:
                await meanwhile()
            await run.about_to("enviar isto")
            sent.append(params)
            return Result()

        self.front.business.extra_actions = [
            action("mail", effect=Effect.OUTSIDE, end_user=True, origin=Origin.ASKER)(mail)
        ]
        await self.front.business.restart()
        await self.open()
        await self.say("envie", script=[plan("mail")])
        return sent

    def interrupted(self, text, reply, engine=None):
        """A model's reply, during which the person writes again."""

        async def think(prompt):
            await self.post(text, engine=engine)
            return reply

        return think

    async def conversations(self):
        return (await self.front.engine.talk.conversations.page(self.front.customer.id, Paging())).data

    async def read(self):
        [conversation] = await self.conversations()
        return await self.front.engine.talk.operator.read(self.front.customer.id, conversation.id, Paging())

    async def change(self, **fields):
        change = CustomerChange(expected_revision=self.front.customer.revision, name="Loja", **fields)
        await self.front.engine.tenancy.customers.replace(self.front.customer.id, change)

    async def history(self):
        return [message.text for message in (await self.read()).messages]

    @property
    def request(self):
        return str(self.model.prompts[-1]).rpartition("Request:")[2]


@pytest.fixture
def unopened(front, monkeypatch):
    monkeypatch.setattr("atende_engine.storage.jobs.POLL_SECONDS", 0.02)
    front.clock.now = datetime.now(UTC)
    with Meta() as meta:
        yield Phone(front, meta)


@pytest.fixture
async def phone(unopened):
    await unopened.open()
    return unopened


async def test_a_burst_is_one_turn_in_the_order_it_was_written(phone):
    late, last = phone.text("oi", ago=2), phone.text("amanhã")
    await phone.post(phone.text("queria marcar", ago=1), last)

    assert await phone.say(late, late, last, script=[small_talk("Olá!")]) == ["Olá!"]
    assert await phone.history() == ["oi", "queria marcar", "amanhã", "Olá!"]
    assert len(phone.model.prompts) == 1
    assert phone.meta.typing == [last["messages"][0]["id"]]
    assert not await phone.stored("SELECT id FROM inbox")


async def test_somebody_who_never_pauses_is_answered_after_twenty_seconds(phone):
    phone.model.script(small_talk("Olá!"))
    began = phone.clock()
    for count in range(1, 11):
        await phone.post("e")
        await asyncio.sleep(0.03)
        assert not phone.model.prompts
        phone.clock.now = began + timedelta(seconds=1.8 * count)  # Each reading moves it too.
    await phone.post("e")
    phone.clock.advance(seconds=2)

    await phone.front.business.until(lambda: phone.meta.taken)


async def test_a_message_that_comes_twice_at_once_is_stored_once(phone):
    message = phone.text("oi")
    await asyncio.gather(*(phone.post(message) for _ in range(5)))

    assert len(await phone.stored("SELECT id FROM inbox")) == 1


async def test_a_waiting_message_is_exported_and_erased_and_its_repeat_is_dropped(phone):
    message, privacy, subject = phone.text("segredo"), phone.front.engine.privacy, Subject(contact=ANA.user_id)
    await phone.post(message)
    [exported] = (await privacy.export.of(phone.front.customer, subject)).conversations
    await privacy.erasure.erase(phone.front.customer, subject)
    phone.clock.advance(days=7)
    await phone.front.engine.talk.inbox.sweep()

    assert [each.text for each in exported.messages] == ["segredo"]
    assert await phone.say(message) == []
    for table in ("inbox", "peers", "peer_refs", "conversations"):
        assert not await phone.stored(f"SELECT * FROM {table}")
    phone.clock.advance(days=2)
    await phone.front.engine.talk.inbox.sweep()
    assert not await phone.stored("SELECT * FROM received_ids")


@pytest.mark.parametrize("together", [False, True])
async def test_a_person_with_several_refs_stays_one(phone, together):
    names = [Person(user_id=None), ANA, Person(wa_id=None), Person("551199990000", "BR.2", "Bia")]
    messages = [phone.text("oi", person=each) for each in names]
    for values in [messages] if together else [[each] for each in messages]:
        await phone.post(*values)

    assert sorted(each.end_user.name for each in await phone.conversations() if each.end_user.phone) == ["Ana", "Bia"]
    assert len(await phone.conversations()) == 2


@pytest.mark.parametrize("first", [ANA, Person(user_id=None)])
async def test_the_new_owner_of_a_number_gets_nothing_of_the_former_ones(phone, first):
    bia = Person(ANA.wa_id, "BR.2", "Bia")
    await phone.say(phone.text("segredo", person=first), "outro segredo", script=[small_talk("Olá!")])

    for person in (bia, Person(ANA.wa_id, None, "Bia"), bia):
        assert await phone.say(phone.text("oi", person=person), script=[small_talk("Oi!")]) == ["Oi!"]
        assert "segredo" not in str(phone.model.prompts[-1])
    assert sorted(each.end_user.name for each in await phone.conversations()) == ["Ana", "Bia"]


@pytest.mark.parametrize("first", [ANA, Person(user_id=None)])
async def test_the_new_owner_of_a_number_is_not_the_former_ones_lead(phone, first):
    engine, customer, bia = phone.front.engine, phone.front.customer, Person(ANA.wa_id, "BR.2", "Bia")
    lead = await engine.data.records.create(customer, "leads", NewRecord(data={"phone": f"+{ANA.wa_id}"}))

    async def after_writing(*people):
        for person in people:
            await phone.say(phone.text("oi", person=person), script=[small_talk("Oi!")])
        [theirs] = [each for each in await phone.conversations() if each.end_user.name == people[0].name]
        return theirs.end_user.phone, (await Identity(engine.talk.inbox.db).match(theirs.owner(customer))).lead_id

    number, lead_id = await after_writing(first, ANA)
    assert lead_id == lead.id
    for person in (bia, Person(ANA.wa_id, None, "Bia"), bia):
        assert await after_writing(person) == (None, None)

    await phone.change(retention_days=30)
    phone.clock.advance(days=40)
    await engine.privacy.retention.sweep()
    assert await after_writing(bia) == (None, None)

    await engine.privacy.erasure.erase(customer, Subject(contact=number))
    assert await after_writing(bia) == (number, None)


async def test_what_is_said_to_the_former_owner_of_a_number_does_not_go_to_it(phone):
    await phone.say("oi", script=[small_talk("Olá!")])
    [former] = await phone.conversations()
    await phone.say(phone.text("oi", person=Person(ANA.wa_id, "BR.2", "Bia")), script=[small_talk("Oi!")])
    operator, customer = phone.front.engine.talk.operator, phone.front.customer
    await operator.take_over(customer, former.id)
    await operator.say(customer, former.id, OperatorMessage(text="Seu exame saiu"))

    assert await phone.settle() == ["Olá!", "Oi!"]
    assert "no longer has" in (await operator.read(customer.id, former.id, Paging())).messages[-1].delivery_reason
    await phone.post(phone.text("mudei de número", person=Person(wa_id=None)))
    await operator.say(customer, former.id, OperatorMessage(text="Seu exame saiu"))
    await phone.settle()
    assert phone.meta.taken[-1].body["recipient"] == ANA.user_id


async def test_nothing_is_sent_to_a_number_that_its_owner_has_left(phone):
    await phone.say("oi", script=[small_talk("Olá!")])
    moved = {"type": "user_changed_number", "wa_id": "5511999990000"}
    await phone.post(*(phone.message("system", moved, person=each) for each in (ANA, Person("551199991111", "BR.2"))))
    operator, customer, id = phone.front.engine.talk.operator, phone.front.customer, (await phone.read()).id
    await operator.take_over(customer, id)
    await operator.say(customer, id, OperatorMessage(text="Seu exame saiu"))

    assert await phone.settle() == ["Olá!"]
    assert (await phone.read()).messages[-1].delivery == "failed"


async def test_a_turn_request_cannot_speak_in_a_connectors_conversation(phone):
    await phone.say("oi", script=[small_talk("Olá!")])
    [before] = await phone.conversations()
    reply = await phone.front.say("oi", small_talk("Outra."), key=before.key, user={"ref": before.ref})

    assert reply["status"] == "blocked"
    assert await phone.settle() == ["Olá!"]
    assert await phone.conversations() == [before]
    assert await phone.front.hear("oi") == "Outra."


async def test_a_draft_goes_out_once_it_is_approved_and_its_question_is_then_open(phone):
    async def approve():
        id, approvals = (await phone.read()).approval_id, phone.front.engine.talk.approvals
        await approvals.decide(phone.front.customer, id, ApprovalDecision(approve=True))
        return await phone.settle()

    await phone.front.operate("assisted")
    assert await phone.say("marcar", script=[question_plan("Qual dia?")]) == []
    assert await approve() == ["Qual dia?"]
    assert await phone.say("terça", script=[small_talk("Terça, então.")]) == []
    assert "Qual dia?" in phone.request
    assert await approve() == ["Qual dia?", "Terça, então."]


async def test_staff_who_write_while_the_agent_thinks_have_the_last_word(phone):
    async def think(prompt):
        await phone.post(phone.meta.echo(ANA, "Aqui é a Bia"), field="smb_message_echoes")
        return NOTE

    assert await phone.say("anote", script=[think]) == []
    assert await phone.say("sim") == []
    assert (await phone.history(), phone.front.effects) == (["anote", "Aqui é a Bia", "sim"], [])


async def test_the_model_is_not_shown_a_reply_that_failed(phone):
    await phone.say("oi", script=[small_talk("Chegou.")])
    phone.meta.fail(error(131026))
    await phone.say("e aí", script=[small_talk("Sumiu.")])
    await phone.say("alô", script=[small_talk("Olá!")])

    assert "Chegou." in str(phone.model.prompts[-1])
    assert "Sumiu." not in str(phone.model.prompts[-1])


async def test_retention_takes_what_was_sent_and_what_still_waits(phone):
    await phone.say("oi", script=[small_talk("Olá!")])
    await phone.change(retention_days=30)
    await phone.front.engine.talk.inbox.jobs.drain()
    await phone.post("segredo")

    for days, rows in [(29, 1), (2, 0)]:
        phone.clock.advance(days=days)
        await phone.front.engine.privacy.retention.sweep()
        assert [len(await phone.stored(f"SELECT id FROM {table}")) for table in ("inbox", "outbox")] == [rows, rows]


async def test_nothing_is_stored_of_somebody_who_is_not_on_the_allowlist(unopened):
    await unopened.open({"allowlist": ["+55 11 99999-0000"]})
    await unopened.post("oi", unopened.text("olá", person=Person("5511999990000", "BR.2", "Bia")))

    assert [each.end_user.name for each in await unopened.conversations()] == ["Bia"]


async def test_a_flood_is_cut_short_and_holds_nobody_else_up(phone):
    await phone.post(*["a"] * (MAX_WAITING - 1))
    await phone.post("b", "c", phone.text("d", person=Person("551199990000", "BR.2")))

    assert len(await phone.stored("SELECT id FROM inbox")) == MAX_WAITING + 1


async def test_a_message_while_the_agent_thinks_restarts_the_answer(phone):
    other = await phone.front.business.replica() if phone.front.business.store else None
    script = [phone.interrupted("às 11", small_talk("Velha."), other and other.engine), small_talk("Nova.")]
    try:
        assert await phone.say("marca às 10", script=script) == ["Nova."]
    finally:
        await (other.stop() if other else asyncio.sleep(0))

    assert await phone.history() == ["marca às 10", "às 11", "Nova."]
    assert str(phone.model.prompts[-1]).count("marca às 10") == 1
    assert "às 11" in phone.request


async def test_restarts_do_not_go_on_for_ever(phone):
    async def think(prompt):
        if not phone.meta.taken:
            await phone.post("mais")
        phone.model.script(think)
        return small_talk("Olá!")

    assert "Olá!" in await phone.say("oi", script=[think])
    assert len(phone.model.prompts) < 12


async def test_a_restart_keeps_the_question_that_was_being_answered(phone):
    await phone.say("marcar", script=[question_plan("Qual dia?")])
    script = [phone.interrupted("não, terça", question_plan("Que horas na segunda?")), small_talk("Terça, então.")]

    assert await phone.say("segunda", script=script) == ["Terça, então."]
    assert len(await phone.front.runs()) == 1
    assert phone.request.count("They replied") == 1
    assert "Qual dia?" in phone.request
    assert "não, terça" in phone.request


@pytest.mark.parametrize(("second", "effects"), [("não, espera", 0), ("obrigado", 1)])
async def test_a_yes_is_read_again_with_a_message_that_comes_before_its_effect(unopened, second, effects):
    phone = unopened
    sent = await phone.propose_a_mail(meanwhile=lambda: phone.post(second))

    assert len(await phone.say("sim", script=[small_talk("Certo.")])) == 1
    assert len(sent) == effects


async def test_a_message_after_an_effect_gets_its_own_turn(phone):
    await phone.propose()
    replies = await phone.say(
        "sim", script=[phone.interrupted("e o preço?", small_talk("Certo.")), small_talk("Veja.")]
    )

    assert phone.front.effects == ["isto"]
    assert [reply[-6:] for reply in replies] == ["Certo.", "Veja."]


async def test_a_yes_and_a_second_thought_in_one_burst_are_no_yes(phone):
    await phone.propose()

    assert await phone.say("sim", "não, espera", script=[small_talk("Aguardo.")]) == ["Aguardo."]
    assert not phone.front.effects


async def test_a_yes_that_was_written_before_the_question_does_not_count(phone):
    early = phone.text("sim")
    await phone.propose()

    assert (await phone.say(early, script=[NOTE]))[0].endswith("Confirma?")
    assert not phone.front.effects


@pytest.mark.parametrize("mark", ["forwarded", "frequently_forwarded"])
async def test_a_forwarded_yes_does_not_count(phone, mark):
    await phone.propose()
    [reply] = await phone.say(phone.text("sim", context={mark: True}), script=[NOTE])

    assert not phone.front.effects
    assert reply.endswith("Confirma?")


async def test_a_yes_does_not_count_for_a_question_that_was_never_sent(phone):
    phone.meta.fail(error(131026))
    await phone.say("anote", script=[NOTE])

    assert (await phone.say("sim", script=[NOTE]))[0].endswith("Confirma?")
    assert not phone.front.effects


async def test_yeses_that_could_not_count_do_not_use_up_the_times_that_a_question_is_asked(phone):
    phone.meta.fail(Raw(502), Raw(502))
    await phone.say("anote", script=[NOTE])
    await phone.say("sim", script=[NOTE])
    assert [each.delivery for each in (await phone.read()).messages[1::2]] == ["unknown", "unknown"]

    assert (await phone.say("sim", script=[NOTE]))[0].endswith("Confirma?")
    await phone.say("sim", script=[small_talk("Certo.")])
    assert phone.front.effects == ["isto"]


async def test_a_reaction_counts_only_on_the_open_question(phone):
    await phone.say("oi", script=[small_talk("Olá!")])
    question = await phone.propose()

    assert await phone.say(phone.message("reaction", {"emoji": "👍", "message_id": phone.meta.taken[0].id})) == []
    assert (len(phone.model.prompts), phone.front.effects) == (2, [])
    await phone.say(phone.message("reaction", {"emoji": "👍", "message_id": question.id}), script=[small_talk("Ok.")])
    assert phone.front.effects == ["isto"]


async def test_a_reaction_that_is_taken_back_in_time_is_no_yes(phone):
    question = await phone.propose()
    up, back = (phone.message("reaction", {"emoji": emoji, "message_id": question.id}) for emoji in ("👍", ""))

    assert (await phone.say(up, back), phone.front.effects) == ([], [])
    await phone.say("sim", script=[small_talk("Ok.")])
    assert phone.front.effects == ["isto"]


async def test_a_tap_under_an_older_question_does_not_answer_the_newest(phone):
    older = await phone.propose()
    await phone.say("melhor aquilo", script=[plan(("note", {"text": "aquilo"}))])

    [again] = await phone.say(phone.meta.tap(ANA, older, "Sim"))
    assert again.startswith(say("older_question", "pt"))
    assert "aquilo" in again
    assert not phone.front.effects
    await phone.say(phone.meta.tap(ANA, phone.meta.taken[-1], "Sim"), script=[small_talk("Ok.")])
    assert phone.front.effects == ["aquilo"]


async def test_a_picture_and_a_place_go_to_the_model(phone):
    picture = phone.message("image", phone.meta.keep(PNG, "image/png"))
    place = phone.message("location", {"latitude": -19.9, "longitude": -43.9, "name": "Praça Sete"})

    assert await phone.say(picture, place, script=[small_talk("Vi.")]) == ["Vi."]
    assert await phone.history() == ["[image]", "[location]", "Vi."]
    assert "Praça Sete" in str(phone.model.prompts[0])


async def test_what_cannot_be_used_is_answered_without_a_model(phone):
    lost = phone.message("audio", {"id": "404", "mime_type": "audio/ogg"})
    large = phone.message("image", phone.meta.keep(bytes(17 * 2**20), "image/png"))

    assert await phone.say(lost) == [say("file_unavailable", "pt")]
    assert await phone.say(large) == [say("file_too_large", "pt")]
    assert await phone.say(phone.message("hologram", {})) == [say("unknown_type", "pt")]


async def test_a_yes_beside_a_voice_note_that_was_lost_is_no_yes(phone):
    await phone.propose()
    [reply] = await phone.say("sim", phone.message("audio", {"id": "404", "mime_type": "audio/ogg"}), script=[NOTE])

    assert reply.startswith(say("file_unavailable", "pt"))
    assert not phone.front.effects


async def test_a_passing_fault_is_tried_again(phone):
    assert await phone.say("oi", script=[ModelError("down"), small_talk("Olá!")]) == ["Olá!"]
    assert await phone.history() == ["oi", "Olá!"]


@pytest.mark.parametrize("faults", [[ModelError("down")] * 3, [BudgetExceeded("spent")]])
async def test_a_fault_that_stays_ends_in_a_handoff_and_one_word_that_they_still_wait(phone, faults):
    [reply] = await phone.say("oi", script=faults)

    assert reply == f"{say('could_not_finish', 'pt')} {say('handing_off', 'pt')}"
    assert (await phone.read()).status == "handed_off"
    assert await phone.say("alguém?") == [say("still_waiting", "pt")]
    assert await phone.say("olá?") == []
    assert (await phone.history())[-1] == "olá?"


async def test_a_channel_with_no_agent_asks_for_a_person(phone):
    await phone.front.operate("automatic", active=False)

    assert await phone.say("oi") == [say("handing_off", "pt")]
    assert (await phone.read()).handoff_reason == "no_agent"


async def test_out_of_hours_a_channel_with_no_agent_says_so_once_each_time_it_is_closed(phone):
    await phone.front.operate("automatic", active=False)
    await phone.change(hours={f"{phone.clock() + timedelta(days=3):%a}".lower(): ["09:00-18:00"]})

    [reply] = await phone.say("oi")
    assert reply.endswith("Sua conversa fica aguardando uma pessoa.")
    assert await phone.say("alguém?") == [say("still_waiting", "pt")]
    assert await phone.say("olá?") == []
    phone.clock.advance(days=5)
    [reply] = await phone.say("e agora?")
    assert reply.endswith("Sua conversa fica aguardando uma pessoa.")
    assert await phone.say("olá?") == []


async def test_a_message_waits_for_room(unopened):
    phone, business, is_free = unopened, unopened.front.business, asyncio.Event()
    business.settings |= {"customer_calls_in_progress": 1}
    await business.restart()
    await phone.open({"burst_seconds": 0})

    async def slowly(prompt):
        await is_free.wait()
        return small_talk("Um.")

    phone.model.script(slowly, small_talk("Dois."))
    await phone.post("oi", phone.text("oi", person=Person("551199990000", "BR.2")))
    await business.until(lambda: phone.model.prompts)
    is_free.set()

    assert sorted(await phone.settle()) == ["Dois.", "Um."]


async def test_a_server_that_stops_while_it_thinks_answers_once_afterwards(phone):
    await phone.propose()
    phone.model.script(lambda _: asyncio.Event().wait(), small_talk("Certo."))
    await phone.post("sim")
    phone.clock.advance(seconds=4)
    await phone.front.business.until(lambda: len(phone.model.prompts) == 2)
    await phone.front.business.restart()

    assert len(await phone.settle()) == 2
    assert phone.front.effects == ["isto"]
    assert (await phone.history()).count("sim") == 1


@pytest.mark.slow
@pytest.mark.parametrize("commits", range(1, 9))
async def test_a_yes_is_carried_out_and_answered_once_whichever_commit_was_the_servers_last(unopened, commits):
    phone, business = unopened, unopened.front.business
    sent = await phone.propose_a_mail()
    phone.model.script(*[small_talk("Certo.")] * 2)
    await phone.post("sim")
    db, done = phone.front.engine.talk.inbox.db, []
    commit = db.commit

    async def dying(customer_id, *statements):
        if len(done) >= commits:
            raise Unavailable("the server is dead")
        done.append(statements)
        await commit(customer_id, *statements)

    db.commit = dying
    phone.clock.advance(seconds=4)
    await business.until(lambda: len(done) == commits)
    await asyncio.sleep(0.05)
    await business.stop()
    phone.clock.advance(seconds=30)
    await business.start()
    await phone.settle()

    said, reply = (await phone.history())[2:]
    assert said == "sim"
    assert len(sent) == 1 or (not sent and say("outcome_unknown", "pt") in reply)
    assert len(phone.meta.taken) <= 2


async def test_an_external_agent_gets_a_burst_with_none_of_the_platforms_ids(unopened, site):
    phone, message = unopened, unopened.text("oi")
    await phone.open(external={"url": site.url, "retries": 0})
    site.script(Raw(503), Raw(200, {"status": "completed", "outputs": [{"type": "text", "text": "Olá!"}]}))

    assert await phone.say(message, "tudo bem?") == ["Olá!"]
    first, second = (request.json for request in site.requests)
    assert first["inputId"] == second["inputId"]
    assert first["input"]["parts"] == [{"type": "text", "text": "oi\ntudo bem?"}]
    assert not any(id in json.dumps(first) for id in (ANA.wa_id, ANA.user_id, "wamid", "Ana"))
    assert await phone.history() == ["oi", "tudo bem?", "Olá!"]


async def test_an_external_agent_that_stays_down_ends_in_a_handoff(unopened, site):
    await unopened.open(external={"url": site.url, "retries": 0})
    site.otherwise = Raw(503)

    assert await unopened.say("oi") == [f"{say('could_not_finish', 'pt')} {say('handing_off', 'pt')}"]
    assert len(site.requests) == 4
