import asyncio
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from atende_engine.backup.backups import back_up, restore
from atende_engine.core.errors import AtendeError, Invalid
from atende_engine.core.settings import Settings
from atende_engine.privacy.people import Subject
from atende_engine.records import bookings
from atende_engine.records.bookings import Booked
from atende_engine.records.clashes import RecordRefused
from atende_engine.records.collections import CollectionChange, NewCollection
from atende_engine.records.records import NewRecord, RecordChange, Records
from atende_engine.records.store import RecordStore
from atende_engine.storage.stores import open_store
from atende_engine.tenancy.customers import CustomerChange, Customers
from tests.standins.replies import answer, plan

TEXT = {"type": "string"}
FIELDS = {"inicio": TEXT | {"format": "date-time"}, "minutos": {"type": "integer"}, "sala": {}, "codigo": {}}
SCHEMA = {"type": "object", "properties": FIELDS | {"status": TEXT, "nota": TEXT}}
BOOKING = {"start": "inicio", "minutes": 30, "per": ["sala"], "unless": 'record.status == "cancelada"'}
REMINDER = {"field": "inicio", "hours_before": 24, "message": "É amanhã."}


def at(time, day="2026-03-11", **fields):
    return {"inicio": f"{day}T{time}:00-03:00", "sala": "Centro", **fields}


class Diary:
    def __init__(self, db, clock, customer):
        self.db, self.customer, self.reminded = db, customer, []
        self.store = RecordStore(db, clock, reminding=self._reminding)
        self.records = Records(db, self.store)

    async def _reminding(self, customer, collection, changes):
        self.reminded += changes
        return []

    async def open(self, **settings):
        new = NewCollection(name="visitas", schema=SCHEMA, **settings)
        self.collection = await self.records.collections.create(self.customer, new)

    async def change(self, **settings):
        change = CollectionChange(expected_revision=self.collection.revision, **settings)
        self.collection = await self.records.change_collection(self.customer, "visitas", change)

    async def add(self, data, **fields):
        return await self.records.create(self.customer, "visitas", NewRecord(data=data, **fields))

    async def edit(self, record, **data):
        change = RecordChange(data=record.data | data, expected_revision=record.revision)
        return await self.records.replace(self.customer, "visitas", record.id, change)

    def drafted(self, before, data):
        return before, self.store.draft(self.customer, self.collection, before, data, None, None)

    async def staged(self, *changes):
        return await self.store.changing(self.customer, self.collection, changes)


async def outcome(work):
    try:
        await work
    except AtendeError as error:
        return error.code
    return "ok"


@pytest.fixture
def diary(db, clock, customer):
    return Diary(db, clock, customer)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (at("10:00"), "slot_taken"),
        (at("10:29"), "slot_taken"),
        (at("09:31"), "slot_taken"),
        (at("10:30"), "ok"),
        (at("09:30"), "ok"),
        (at("10:00", inicio="2026-03-11T13:00:00Z"), "slot_taken"),
        (at("10:00", inicio="2026-03-11t13:00:00z"), "slot_taken"),
        (at("10:00", inicio="2026-03-11T10:00"), "slot_taken"),
        (at("10:00", inicio="2026-03-11T10:00:00Z"), "ok"),
        (at("10:00", inicio="2026-03-11"), "invalid"),
        (at("10:00", inicio="9999-12-31T23:59:00Z"), "invalid"),
        (at("10:00", inicio=None), "ok"),
        (at("10:00", sala="Norte"), "ok"),
        (at("10:00", sala=" CÉN tro\u200b"), "slot_taken"),
        (at("10:00", sala=None), "invalid"),
        (at("10:00", sala=" "), "invalid"),
        (at("10:00", status="cancelada"), "ok"),
    ],
)
async def test_a_second_booking_is_refused_only_where_it_overlaps(diary, second, expected):
    await diary.open(booking=BOOKING)
    await diary.add(at("10:00"))

    assert await outcome(diary.add(second)) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"codigo": 1}, {"codigo": 1.0}, "already_exists"),
        ({"codigo": 1}, {"codigo": "1"}, "already_exists"),
        ({"codigo": "ab1"}, {"codigo": "AB 1"}, "already_exists"),
        ({"codigo": 0}, {"codigo": 0}, "already_exists"),
        ({"codigo": "A+"}, {"codigo": "A-"}, "ok"),
        ({"codigo": ""}, {"codigo": ""}, "ok"),
        ({"sala": "a"}, {"sala": "a"}, "ok"),
        (at("10:00"), at("10:00", inicio="2026-03-11T13:00:00Z"), "already_exists"),
        (at("10:00"), at("10:00", sala="Norte"), "ok"),
    ],
)
async def test_unique_values_are_compared_however_they_are_written(diary, first, second, expected):
    await diary.open(unique=[["codigo"], ["sala", "inicio"], ["inicio", "sala"]])
    await diary.add(first)

    assert await outcome(diary.add(second)) == expected


@pytest.mark.parametrize("racing", [False, True])
async def test_capacity_counts_those_at_one_instant(diary, racing):
    await diary.open(booking=BOOKING | {"minutes": "minutos", "capacity": 2})
    wanted = [at("10:00", minutos=30), at("10:30", minutos=30), at("10:00", minutos=60), at("10:59", minutos=5)]
    wanted += [at("10:00", day="2026-03-01", minutos=20_000), at("11:00", minutos=5)]

    if racing:  # Each is checked before any is stored, so only the commit can refuse it.
        staged = [await diary.staged(diary.drafted(None, data)) for data in wanted]
        outcomes = [await outcome(diary.db.commit(diary.customer.id, *statements)) for statements in staged]
    else:
        outcomes = [await outcome(diary.add(data)) for data in wanted]

    assert outcomes == ["ok", "ok", "ok", "slot_taken", "slot_taken", "ok"]


@pytest.mark.parametrize("minutes", [None, 0, -30, 50_000])
async def test_a_booking_needs_a_sensible_length(diary, minutes):
    await diary.open(booking=BOOKING | {"minutes": "minutos"})

    with pytest.raises(Invalid, match=r"data\.minutos: a booking needs its minutes"):
        await diary.add(at("10:00", minutos=minutes))


spans = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 10), st.integers(1, 5)), max_size=8)


@given(spans, st.integers(1, 3))
def test_a_clash_is_found_exactly_when_some_instant_has_too_many(spans, capacity):
    wanted = [Booked(place, start, start + length, str(id)) for id, (place, start, length) in enumerate(spans)]
    most = max(sum(b.place == p and b.start <= t < b.end for b in wanted) for p in "ab" for t in range(16))

    assert any(bookings.clashes(wanted, [], capacity)) == (most > capacity)


async def test_a_booking_moves_over_itself_is_freed_by_cancelling_and_taken_again(diary):
    await diary.open(booking=BOOKING)
    moved = await diary.edit(await diary.add(at("10:00")), **at("10:15"))
    await diary.add(at("09:45"))
    cancelled = await diary.edit(moved, status="cancelada")
    other = await diary.add(at("10:15"))

    assert await outcome(diary.edit(cancelled, status="marcada")) == "slot_taken"
    await diary.records.delete(diary.customer, "visitas", other.id)
    await diary.edit(cancelled, status="marcada")
    assert await outcome(diary.add(at("10:15"))) == "slot_taken"


async def test_records_of_one_batch_may_swap_and_take_what_a_deleted_one_had(diary):
    await diary.open(booking=BOOKING, unique=[["codigo"]])
    a, b, c = [await diary.add(at(f"1{n}:00", codigo=n)) for n in range(3)]

    changes = diary.drafted(a, b.data), diary.drafted(b, a.data), diary.drafted(None, c.data), (c, None)
    await diary.db.commit(diary.customer.id, *await diary.staged(*changes))

    start = int(datetime.fromisoformat(a.data["inicio"]).timestamp())
    assert [each.record_id for each in await diary.store.constraints.booked(diary.collection, start, start + 1)] == [
        b.id
    ]
    assert await outcome(diary.add({"codigo": 2})) == "already_exists"


@pytest.mark.parametrize("clashing", [at("10:15"), {"codigo": 1}])
async def test_a_batch_says_which_of_its_records_clash_and_one_that_loses_a_race_is_undone(diary, clashing):
    await diary.open(booking=BOOKING, unique=[["codigo"]])
    changes = [diary.drafted(None, data) for data in (at("10:00", codigo=1), at("12:00"), clashing)]

    with pytest.raises(RecordRefused) as refused:
        await diary.staged(*changes)
    assert (refused.value.record_id, refused.value.other_id) == (changes[2][1].id, changes[0][1].id)

    staged = await diary.staged(*changes[1:])
    await diary.add(at("10:00", codigo=1))
    assert await outcome(diary.db.commit(diary.customer.id, *staged)) == "revision_conflict"
    assert len(await diary.db.fetch("SELECT id FROM records")) == 1


async def test_a_batch_deletes_nothing_if_one_of_its_records_has_changed(diary):
    await diary.open()
    a, b = await diary.add({}), await diary.add({})
    staged = await diary.staged((a, None), (b, None))
    await diary.edit(b, nota="nova")

    assert await outcome(diary.db.commit(diary.customer.id, *staged)) == "revision_conflict"


@pytest.mark.parametrize("settings", [{"booking": BOOKING}, {"unique": [["codigo"]]}])
async def test_a_new_constraint_names_the_records_that_break_it_and_then_holds_the_rest(diary, settings):
    await diary.open()
    a, b, c = [await diary.add(at(time, codigo=code)) for time, code in (("10:00", 1), ("10:15", 1), ("12:00", 2))]

    with pytest.raises(Invalid) as refused:
        await diary.change(**settings)
    assert [each.id in refused.value.message for each in (a, b, c)] == [True, True, False]

    await diary.records.delete(diary.customer, "visitas", b.id)
    await diary.change(**settings)
    assert await outcome(diary.add(a.data)) in ("slot_taken", "already_exists")
    await diary.change(booking={}, unique=[])
    await diary.add(a.data)
    assert not await diary.db.fetch("SELECT record_id FROM bookings UNION SELECT record_id FROM unique_values")


async def test_a_write_checked_before_a_constraint_was_added_is_not_stored(diary):
    await diary.open()
    await diary.add(at("10:00"))
    late = await diary.store.saving(diary.customer, diary.collection, *diary.drafted(None, at("10:00")), vouched=True)
    await diary.change(booking=BOOKING)

    assert await outcome(diary.db.commit(diary.customer.id, *late)) == "revision_conflict"


async def test_reminders_follow_each_change_and_each_change_of_settings(diary):
    await diary.open()
    record = await diary.add(at("10:00"))
    await diary.change(reminders=[REMINDER])
    await diary.change(description="Visitas")
    await diary.records.delete(diary.customer, "visitas", record.id)

    assert [[each and each.id for each in change] for change in diary.reminded] == [
        [None, record.id],
        [record.id, None],
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"unique": [["codgo"]]}, r"unique\[0\]\[0\]: .*did you mean codigo"),
        ({"unique": [[]]}, "at least 1"),
        ({"booking": BOOKING | {"start": "nota"}}, "booking.start: .*date-time"),
        ({"booking": BOOKING | {"minutes": "nota"}}, "booking.minutes: .*integer"),
        ({"booking": BOOKING | {"minutes": 0}}, "from 1 to"),
        ({"booking": BOOKING | {"per": ["andar"]}}, r"booking.per\[0\]"),
        ({"booking": BOOKING | {"per": ["inicio"]}}, "is the start"),
        ({"booking": BOOKING | {"unless": "user.x"}}, "not valid CEL"),
        ({"booking": BOOKING | {"capacidade": 2}}, "capacidade"),
        ({"reminders": [REMINDER | {"field": "nota"}]}, r"reminders\[0\].field"),
    ],
)
async def test_bad_settings_are_refused(diary, settings, message):
    with pytest.raises((Invalid, ValidationError), match=message):
        await diary.open(**settings)


@pytest.mark.parametrize("gone", ["collection", "customer"])
async def test_what_was_held_goes_with_its_collection_or_customer(diary, db, clock, gone):
    await diary.open(booking=BOOKING, unique=[["codigo"]])
    await diary.add(at("10:00", codigo=1))

    if gone == "collection":
        await diary.records.delete_collection(diary.customer, "visitas")
    else:
        await Customers(db, clock).delete(diary.customer.id)

    assert not await db.fetch("SELECT record_id FROM bookings UNION SELECT record_id FROM unique_values")


async def test_what_is_held_stays_so_after_a_restore(diary, clock, tmp_path, store):
    await diary.open(booking=BOOKING, unique=[["codigo"]])
    await diary.add(at("10:00", codigo=1))
    old = Settings(data_dir=tmp_path / "data", **store | {"secret_key": "the-key"})
    new, file = Settings(data_dir=tmp_path / "new", secret_key="the-key"), tmp_path / "a.backup"

    await asyncio.to_thread(back_up, old, file)
    await asyncio.to_thread(restore, new, file)

    async with open_store(new) as db:
        outcomes = [await outcome(Diary(db, clock, diary.customer).add(data)) for data in (at("10:00"), {"codigo": 1})]
    assert outcomes == ["slot_taken", "already_exists"]


@pytest.fixture
async def clinic(business):
    change = CustomerChange(name="Clínica", hours={"wed": ["08:00-12:00"]}, expected_revision="1")
    business.customer = await business.engine.tenancy.customers.replace(business.customer.id, change)
    new = NewCollection(name="visitas", schema=SCHEMA, end_user_access="own", booking=BOOKING, unique=[["codigo"]])
    await business.engine.data.records.collections.create(business.customer, new)
    return business


async def save(business, who, data, id=None):
    params = {"operation": "update" if id else "create", "collection": "visitas", "data": data}
    step = ("formFlowCrud", params | ({"recordId": id} if id else {}))
    return await business.run_plan(step, on_behalf_of=who and {"ref": who})


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (at("11:45"), "opening hours"),
        (at("10:00", "2026-03-12"), "opening hours"),
        (at("10:00", "2026-03-04"), "passed"),
    ],
)
async def test_only_an_end_user_must_book_within_the_hours_and_in_the_future(clinic, data, reason):
    own = (await save(clinic, "ana", at("08:00"))).steps[0].result["record"]["id"]

    for id in (None, own):
        assert reason in (await save(clinic, "ana", data, id)).steps[0].error
    assert (await save(clinic, None, data)).success


async def test_an_end_user_may_edit_or_cancel_a_past_booking_but_not_take_it_again(clinic, clock):
    id = (await save(clinic, "ana", at("10:00"))).steps[0].result["record"]["id"]
    clock.advance(days=2)

    changes = ({"nota": "Obrigada"}, {"status": "cancelada"}, {"status": "marcada"})
    assert [(await save(clinic, "ana", data, id)).success for data in changes] == [True, True, False]


@pytest.mark.parametrize(("data", "code"), [(at("10:00"), "slot_taken"), ({"codigo": "X9"}, "already_exists")])
async def test_a_refusal_says_nothing_of_the_other_record(clinic, data, code):
    theirs = (await save(clinic, "ana", at("10:00", codigo="X9", nota="segredo"))).steps[0].result["record"]

    refused = await save(clinic, "bia", data)

    assert refused.error_code == code
    assert not any(each in refused.model_dump_json() for each in (theirs["id"], "segredo"))


@pytest.mark.parametrize(("data", "code"), [(at("10:00"), "slot_taken"), ({"codigo": 1}, "already_exists")])
async def test_of_twenty_callers_at_once_exactly_one_gets_it(clinic, data, code):
    other = await clinic.replica() if clinic.store else clinic
    try:
        results = await asyncio.gather(*(save((clinic, other)[n % 2], f"u{n}", data) for n in range(20)))
    finally:
        if clinic.store:
            await other.stop()

    assert sorted(each.error_code or "" for each in results) == ["", *[code] * 19]
    assert len(await clinic.stored("SELECT id FROM records WHERE collection = 'visitas'")) == 1


async def test_twenty_callers_who_want_different_slots_all_get_them(clinic):
    results = await asyncio.gather(*(save(clinic, f"u{n}", at("10:00", sala=str(n))) for n in range(20)))

    assert all(each.success for each in results)


async def test_a_batch_of_hundreds_holds_every_one_of_its_records(diary):
    await diary.open(booking=BOOKING, unique=[["codigo"]])
    changes = [diary.drafted(None, at("10:00", sala=n, codigo=n)) for n in range(450)]
    await diary.db.commit(diary.customer.id, *await diary.staged(*changes))

    assert len(await diary.db.fetch("SELECT record_id FROM bookings JOIN unique_values USING (record_id)")) == 450


@pytest.mark.parametrize("taken_first", [True, False])
async def test_a_taken_slot_is_seen_before_the_question_and_again_after_the_yes(clinic, taken_first):
    wish = ("formFlowCrud", {"operation": "create", "collection": "visitas", "data": at("10:00")})
    clinic.model.script(plan(wish), answer("Esse horário já foi tomado.", used=[]))
    others_words = {"conversation_key": "c", "messages": [{"role": "user", "text": "marque às 10h"}]}

    if taken_first:
        await save(clinic, "bia", at("10:00"))
    result = await clinic.run("Atenda", **others_words)
    assert result.interrupted != taken_first
    if result.interrupted:
        await save(clinic, "bia", at("10:00"))
        result = await clinic.answer(result, "sim")

    assert "findFreeSlots" in result.steps[0].error
    assert len(await clinic.stored("SELECT id FROM records WHERE collection = 'visitas'")) == 1


async def test_erasing_a_person_frees_what_they_held(clinic):
    data = at("10:00", codigo="X9")
    step = ("formFlowCrud", {"operation": "create", "collection": "visitas", "data": data})
    assert (await clinic.run_plan(step, on_behalf_of={"ref": "ana", "phone": "+5511987651234"})).success

    await clinic.engine.privacy.erasure.erase(clinic.customer, Subject(contact="+5511987651234"))

    assert not await clinic.stored("SELECT record_id FROM bookings UNION SELECT record_id FROM unique_values")
    assert (await save(clinic, "bia", data)).success


@pytest.mark.parametrize(
    ("name", "first", "second", "expected"),
    [
        ("phone", "+55 (11) 98765-4321", "11987654321", "already_exists"),
        ("telefoneDoTutor", "11 8765-4321", "5511987654321", "already_exists"),
        ("telefone", "11 98765-4321", "21 98765-4321", "ok"),
        ("cpf_do_tutor", "529.982.247-25", "52998224725", "already_exists"),
        ("legal_id", "11.222.333/0001-81", "11222333000181", "already_exists"),
        ("documento", "1.2345", "12.345", "ok"),
    ],
)
async def test_a_phone_or_legal_id_is_one_value_however_it_is_written(diary, name, first, second, expected):
    await diary.open()
    await diary.add({name: first})
    await diary.change(schema={"properties": {name: TEXT}}, unique=[[name]])
    assert await outcome(diary.add({name: second})) == expected


async def test_a_change_that_leaves_the_claims_as_they_were_does_not_write_them_again(diary, monkeypatch):
    await diary.open(unique=[["codigo"]], booking=BOOKING | {"capacity": 2})
    for code in (1, 2):
        await diary.add(at("10:00", codigo=code))
    committed, commit = [], diary.db.commit

    async def noting(customer_id, *statements):
        committed.extend(each.sql for each in statements)
        await commit(customer_id, *statements)

    monkeypatch.setattr(diary.db, "commit", noting)
    await diary.change(schema=SCHEMA | {"properties": SCHEMA["properties"] | {"pet": TEXT}})

    assert committed
    assert not [text for text in committed if "unique_values" in text or "bookings" in text]
    assert await outcome(diary.add(at("11:00", codigo=1))) == "already_exists"
    assert await outcome(diary.add(at("10:00", codigo=3))) == "slot_taken"
    assert await outcome(diary.change(booking=BOOKING)) == "invalid"
