"""The clock stands at noon on Tuesday, 10 March 2026, in São Paulo."""

import asyncio
import json

import pytest

from atende_engine.core.errors import Invalid, NotFound
from atende_engine.outbound.followups import FollowupFilter
from atende_engine.privacy.people import Subject
from atende_engine.records.collections import CollectionChange, NewCollection
from atende_engine.records.importing.imports import NewImport
from atende_engine.records.records import NewRecord
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.audience import Audience
from tests.standins.replies import small_talk

TEXT = {"type": "string"}
FIELDS = {"pet": TEXT, "status": TEXT, "obs": TEXT, "inicio": TEXT | {"format": "date-time"}}
REMINDER = {"field": "inicio", "hours_before": 24, "message": "{pet}: {inicio}", "unless": 'record.status == "fim"'}
SAID = "Rex: 11/03/2026 às 15:00"
ANA = {"ref": "ana", "phone": "+55 (11) 98765-4321"}
HELLO = small_talk("Olá!")


class Clinic:
    def __init__(self, business):
        self.business, self.customer, self.records = business, business.customer, business.engine.data.records

    async def open(self):
        new = {"schema": {"properties": FIELDS}, "end_user_readable": ["pet", "inicio"], "reminders": [REMINDER]}
        await self.records.collections.create(
            self.customer, NewCollection(name="visitas", end_user_access="own", **new)
        )
        await self.records.create(self.customer, "leads", NewRecord(data={"phone": "11987654321"}, external_id="ana"))

    async def book(self, **data):
        data = {"pet": "Rex", "inicio": "2026-03-11T18:00:00Z"} | data
        new = NewRecord(data=data, external_id="1", lead_external_id="ana")
        return await self.records.create(self.customer, "visitas", new)

    async def change(self, **settings):
        revision = (await self.records.collections.get(self.customer, "visitas")).revision
        change = CollectionChange(expected_revision=revision, **settings)
        await self.records.change_collection(self.customer, "visitas", change)

    async def listed(self, status="scheduled"):
        followups = self.business.engine.outbound.followups
        return (await followups.page(self.customer.id, Paging(), FollowupFilter(status=status))).data

    async def due(self):
        return [(each.at[:16], each.message) for each in await self.listed()]

    async def wait(self, **span):
        self.business.clock.advance(**span)
        async with asyncio.timeout(10):
            while await self.listed():  # noqa: ASYNC110
                await asyncio.sleep(0.02)


@pytest.fixture
async def clinic(front):
    clinic = Clinic(front.business)
    await clinic.open()
    return clinic


async def test_it_moves_and_ends_with_its_record(clinic):
    await clinic.book()
    assert await clinic.due() == [("2026-03-10T18:00", SAID)]
    await clinic.book(inicio="2026-03-13T09:00:00", pet="{obs}", obs="devedor")
    assert await clinic.due() == [("2026-03-12T12:00", "{obs}: 13/03/2026 às 09:00")]
    for ending in ({"status": "fim"}, {"inicio": "2026-03-11T09:00:00"}):
        await clinic.book()
        await clinic.book(**ending)
        assert not await clinic.due()
    await clinic.records.delete(clinic.customer, "visitas", (await clinic.book()).id)
    assert not await clinic.due()


async def test_nothing_of_a_collection_is_shown_or_fires_while_its_rows_are_being_removed(clinic):
    engine, customer = clinic.business.engine, clinic.customer
    followups, db = engine.outbound.followups, engine.privacy.erasure.db
    await clinic.book()
    [reminder] = await clinic.listed()
    collection = await clinic.records.collections.get(customer, "visitas")

    await db.commit(customer.id, clinic.records.collections.deleting(collection))

    assert not await clinic.listed()
    assert not await followups.coming(Audience(customer), None)
    with pytest.raises(NotFound):
        await followups.get(customer.id, reminder.id)
    assert "Rex" not in str(await engine.privacy.export.of(customer, Subject(contact=ANA["phone"])))
    for step in (
        ("queryDatabase", {"sql": "SELECT pet FROM visitas"}),
        ("formFlowCrud", {"collection": "visitas", "operation": "list"}),
    ):
        assert not (await clinic.business.run_plan(step)).success
    clinic.business.clock.advance(hours=3)
    async with asyncio.timeout(10):
        while await db.fetch("SELECT 1 FROM jobs WHERE kind = 'reminder'"):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert [row["status"] for row in await db.fetch("SELECT status FROM followups")] == ["scheduled"]


async def test_it_follows_its_collection(clinic):
    await clinic.book()
    await clinic.change(reminders=[REMINDER | {"hours_before": 2, "message": "Já já"}])
    assert await clinic.due() == [("2026-03-11T16:00", "Já já")]
    await clinic.change(reminders=[])
    assert not await clinic.due()
    await clinic.change(reminders=[REMINDER])
    await clinic.records.delete_collection(clinic.customer, "visitas")
    assert not await clinic.due()


@pytest.mark.parametrize("name", ["obs", "pett", "pet.__class__", ""])
async def test_a_placeholder_must_be_a_field_that_the_owner_may_read(clinic, name):
    with pytest.raises(Invalid, match=r"reminders\[0\].message"):
        await clinic.change(reminders=[REMINDER | {"message": f"{{{name}}}"}])


async def test_an_import_makes_only_those_still_to_come(clinic):
    content = b"pet,inicio\nRex,11/03/2026 15:00\nMia,01/02/2026 10:00"
    await clinic.business.engine.data.imports.run(
        clinic.customer, NewImport(name="visitas", filename="a.csv", content=content)
    )
    assert [each.message for each in await clinic.listed(None)] == [SAID]


async def test_it_is_said_once_in_the_owners_latest_conversation(clinic, front, site):
    await front.open()
    await front.listen(site, "followup.due")
    for key, user in (("old", ANA), ("ana", ANA), ("bia", {"phone": "+55 21 98765-4321"})):
        await front.say("oi", HELLO, key=key, user=user)
        front.clock.advance(minutes=1)
    record = await clinic.book()

    await clinic.wait(hours=4)
    await clinic.book(obs="jejum")

    assert (await front.history(), await clinic.due()) == (["oi", "Olá!", SAID], [])
    await front.business.until(lambda: site.requests)
    data = json.loads(site.requests[0].body)["data"]
    assert (data["record_id"], data["collection"], data["channel_id"]) == (record.id, "visitas", "wa")


@pytest.mark.parametrize(
    ("hours_before", "minutes_late", "status"), [(24, 0, "cancelled"), (24, -1, "unheard"), (0, 5, "unheard")]
)
async def test_after_an_outage_it_is_not_sent_for_a_visit_that_has_begun(clinic, hours_before, minutes_late, status):
    await clinic.change(reminders=[REMINDER | {"hours_before": hours_before}])
    await clinic.book()
    await clinic.wait(hours=27, minutes=minutes_late)
    assert [each.status for each in await clinic.listed(None)] == [status]


async def test_it_follows_a_conversations_change_of_phone(clinic, front):
    await front.open()
    await front.say("oi", HELLO, user=ANA | {"phone": "+55 21 91111-2222"})
    await clinic.book()
    await clinic.wait(hours=4)
    assert await front.history() == ["oi", "Olá!"]

    await front.say("oi", HELLO, user=ANA)
    await clinic.book(inicio="2026-03-11T20:00:00Z")
    await clinic.wait(hours=2)
    assert (await front.history())[-1] == "Rex: 11/03/2026 às 17:00"


@pytest.mark.parametrize("is_deleted", [False, True])
async def test_a_reply_to_it_is_no_yes_to_an_earlier_question(clinic, front, is_deleted):
    await front.open()
    record = await clinic.book()
    await front.propose(("note", {"text": "a"}), user=ANA)

    await clinic.wait(hours=4)
    if is_deleted:
        await clinic.records.delete(clinic.customer, "visitas", record.id)
    await front.say("sim", HELLO, user=ANA)

    assert (front.effects, SAID in await front.history()) == ([], True)


async def test_fields_of_a_closed_collection_are_not_said(clinic, front):
    await front.open()
    await front.say("oi", HELLO, user=ANA)
    await clinic.book()
    await clinic.change(end_user_access="none")
    assert SAID not in (await clinic.business.run_plan(("findFollowups", {}), on_behalf_of=ANA)).model_dump_json()

    await clinic.wait(hours=4)

    assert (await front.history(), len(await clinic.listed("unheard"))) == (["oi", "Olá!"], 1)


async def test_it_is_erased_with_its_owner(clinic):
    await clinic.book()
    erased = await clinic.business.engine.privacy.erasure.erase(clinic.customer, Subject(contact=ANA["phone"]))
    assert (erased.followups, await clinic.listed(None)) == (1, [])


async def test_erasing_somebody_whom_it_mentions_leaves_it(clinic):
    await clinic.records.create(clinic.customer, "leads", NewRecord(data={"email": "bia@example.com"}))
    await clinic.book(pet="Rex, de bia@example.com")
    await clinic.business.engine.privacy.erasure.erase(clinic.customer, Subject(contact="bia@example.com"))
    assert len(await clinic.listed()) == 1


async def test_an_end_user_finds_and_cancels_only_their_own(clinic, front, site):
    run, bia = clinic.business.run_plan, {"ref": "bia"}
    await front.listen(site, "followup.due")
    await clinic.book()
    for message, user in (("Remédio", ANA), ("Da Bia", bia), ("Cobrar a Ana", None)):
        step = ("followupNotify", {"message": message, "at": "2026-04-01T09:00"})
        assert (await run(step, on_behalf_of=user, conversation_key=(user or ANA)["ref"])).success
    ids = {each.message: each.id for each in await clinic.listed()}

    found = (await run(("findFollowups", {}), on_behalf_of=ANA)).model_dump_json()
    assert {message for message, id in ids.items() if id in found} == {SAID, "Remédio"}
    for id in ids.values():
        await run(("cancelFollowup", {"id": id}), on_behalf_of=ANA)
    await clinic.book(pet="Tom")

    assert {each.message for each in await clinic.listed()} == {"Da Bia", "Cobrar a Ana"}
