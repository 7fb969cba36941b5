from datetime import UTC, date, datetime

import pytest

from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import NewCustomer

FIELDS = {
    "inicio": {"type": "string", "format": "date-time"},
    "unidade": {"type": "string", "enum": ["Centro", "Sul"]},
    "sala": {"type": "string"},
    "minutos": {"type": "integer"},
    "pet": {"type": "string"},
}
MONDAY = "2040-01-02"


@pytest.fixture
async def clinic(business):
    async def open_it(hours=None, time_zone="America/Sao_Paulo", **booking):
        hours = hours or {"mon": ["08:00-09:15", "13:00-13:30"], "tue": ["08:00-08:30"], "wed": ["08:00-08:30"]}
        new = NewCustomer(name="Clínica", hours=hours, closed_on=[date(2040, 1, 3)], time_zone=time_zone)
        business.customer = await business.engine.tenancy.customers.create(new)
        booking = {"start": "inicio", "minutes": 30} | booking
        visits = NewCollection(name="visitas", schema={"properties": FIELDS}, end_user_access="own", booking=booking)
        await business.engine.data.records.collections.create(business.customer, visits)

    return open_it


async def book(business, time, **data):
    new = NewRecord(data={"inicio": f"{MONDAY}T{time}:00-03:00", "pet": "Rex"} | data)
    await business.engine.data.records.create(business.customer, "visitas", new)


async def find(business, first=MONDAY, **params):
    step = ("findFreeSlots", {"collection": "visitas", "from": first} | params)
    return (await business.run_plan(step, on_behalf_of={"ref": "bia"})).steps[0]


async def starts(business, **params):
    return [slot["start"][8:16] for slot in (await find(business, **params)).result["slots"]]


async def test_slots_follow_each_opening_and_skip_closed_days(business, clinic):
    await clinic()
    assert await starts(business, to="2040-01-08") == ["02T08:00", "02T08:30", "02T13:00", "04T08:00"]


async def test_a_booking_takes_each_slot_that_it_touches_at_its_own_place_and_shows_nothing_of_itself(business, clinic):
    await clinic(per=["unidade"])
    await book(business, "08:15", unidade="Centro")

    assert (await find(business, where={"unidade": "centro"})).result == {
        "slots": [{"start": f"{MONDAY}T13:00:00-03:00", "end": f"{MONDAY}T13:30:00-03:00", "unidade": "Centro"}],
        "truncated": False,
    }
    assert [slot["unidade"] for slot in (await find(business)).result["slots"]] == ["Sul", "Sul", "Centro", "Sul"]


async def test_capacity_counts_the_bookings_that_go_on_at_once(business, clinic):
    await clinic(minutes="minutos", capacity=2)
    for time in ("08:00", "08:15", "08:30", "08:40"):
        await book(business, time, minutos=15)
    assert await starts(business, where={"minutos": 30}) == ["02T08:00", "02T13:00"]


async def test_a_time_that_has_passed_is_not_free(business, clinic, clock):
    await clinic()
    clock.now = datetime(2040, 1, 2, 11, 10, tzinfo=UTC)
    assert await starts(business) == ["02T08:30", "02T13:00"]


async def test_only_the_first_fifty_are_given(business, clinic):
    await clinic()
    found = (await find(business, to="2040-12-31")).result
    assert (len(found["slots"]), found["truncated"]) == (50, True)


@pytest.mark.parametrize(
    ("day", "times"),
    [
        ("2040-03-25", ["00:00:00+00:00", "02:00:00+01:00"]),
        ("2040-10-28", ["00:00:00+01:00", "01:00:00+01:00", "01:00:00+00:00", "02:00:00+00:00"]),
    ],
)
async def test_slots_keep_their_length_when_the_clocks_change(business, clinic, day, times):
    await clinic({"sun": ["00:00-03:00"]}, "Europe/Lisbon", minutes=60)
    assert [slot["start"][11:] for slot in (await find(business, day)).result["slots"]] == times


@pytest.mark.parametrize(
    ("booking", "params", "cause"),
    [
        ({"per": ["sala"]}, {}, "where.sala: required"),
        ({"per": ["unidade"]}, {"where": {"unidade": "Norte"}}, "must be one of Centro, Sul"),
        ({"minutes": "minutos"}, {}, "where.minutos"),
        ({}, {"where": {"unidad": "Sul"}}, "did you mean unidade"),
        ({}, {"to": "2039-12-31"}, "to: must be"),
        ({}, {"collection": "tickets"}, "takes no bookings; use visitas"),
    ],
)
async def test_a_search_that_cannot_be_made_says_why(business, clinic, booking, params, cause):
    await clinic(**booking)
    assert cause in (await find(business, **params)).error


async def test_it_is_listed_only_once_a_collection_takes_bookings(business, clinic):
    async def listed():
        return [each.name for each in await business.engine.runs.catalogue.listing(Audience(business.customer))]

    assert "findFreeSlots" not in await listed()
    await clinic()
    assert "findFreeSlots" in await listed()


async def test_a_booking_that_is_being_moved_frees_its_time_for_its_owner_alone(business, clinic):
    await clinic()
    data = {"inicio": f"{MONDAY}T08:15:00-03:00"}
    create = ("formFlowCrud", {"operation": "create", "collection": "visitas", "data": data})
    assert (await business.run_plan(create, on_behalf_of={"ref": "bia"})).success
    await book(business, "13:00")
    own, others = await business.engine.privacy.retention.db.fetch("SELECT record_id FROM bookings ORDER BY starts_at")

    assert await starts(business, moving=own["record_id"]) == ["02T08:00", "02T08:30"]
    assert await starts(business, moving=others["record_id"]) == await starts(business) == []
