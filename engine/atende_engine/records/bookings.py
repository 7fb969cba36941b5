"""The spans of time that records take, of which only so many may overlap."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from heapq import heappop, heappush
from typing import NamedTuple

from atende_engine.records.clashes import BadBooking, SlotTaken, raced
from atende_engine.records.collections import Collection
from atende_engine.records.record import Record
from atende_engine.records.settings import MAX_MINUTES, Booking
from atende_engine.records.values import digest, is_exempt, moment
from atende_engine.storage.database import Database, Statement, Value, sql
from atende_engine.storage.inserts import inserting
from atende_engine.tenancy.customers import Customer

# Both ends of `ends_at` are bounded, so the index range leaves out the past and the far future.
_OVERLAPPING = "bookings WHERE customer_id = ? AND collection = ? AND ends_at > ? AND ends_at < ? AND starts_at < ?"
# It runs after the inserts, and changes no row if some place has too many at once. At one instant, ends come first.
_WITHIN_CAPACITY = f"""UPDATE bookings SET place = place WHERE record_id = ? AND NOT EXISTS (
    SELECT 1 FROM (
        SELECT SUM(step) OVER (PARTITION BY place ORDER BY instant, step) AS held FROM (
            SELECT place, starts_at AS instant, 1 AS step FROM {_OVERLAPPING}
            UNION ALL SELECT place, ends_at, -1 FROM {_OVERLAPPING}
        ) AS edges
    ) AS levels WHERE held > ?)"""
_TAKEN = "that time is already taken; offer the free times that findFreeSlots gives"


class Booked(NamedTuple):
    place: str
    """The `digest` of its `per` fields."""
    start: int
    """In seconds since 1970."""
    end: int
    record_id: str


def booked_by(collection: Collection, record: Record) -> Booked | None:
    """What it takes, if anything. One that does not say where or for how long is refused, or it would fit anywhere."""
    booking, data = collection.booking, record.data
    if not booking or data.get(booking.start) is None or is_exempt(booking.unless, record):
        return None
    if not ((start := moment(data[booking.start])) and start.tzinfo):
        raise BadBooking(f"data.{booking.start}: must be a day and time, from the year 1900 to 8999", record.id)
    minutes = data.get(booking.minutes) if isinstance(booking.minutes, str) else booking.minutes
    if not (isinstance(minutes, int | float) and 1 <= minutes <= MAX_MINUTES):
        raise BadBooking(f"data.{booking.minutes}: a booking needs its minutes, from 1 to {MAX_MINUTES}", record.id)
    if not (place := digest(collection, booking.per, data)):
        missing = next(name for name in booking.per if not digest(collection, [name], data))
        raise BadBooking(f"data.{missing}: a booking needs it", record.id)
    seconds = int(start.timestamp())
    return Booked(place, seconds, seconds + round(minutes * 60), record.id)


def check_open(booked: Booked, customer: Customer, now: datetime) -> None:
    """What is asked of an end user's booking alone."""
    start, end = (datetime.fromtimestamp(each, UTC) for each in (booked.start, booked.end))
    if start <= now:
        raise BadBooking("that time has passed; offer the free times that findFreeSlots gives", booked.record_id)
    if not customer.schedule.covers(start, end):
        raise BadBooking(
            "that time is outside the opening hours; offer the free times that findFreeSlots gives", booked.record_id
        )


async def overlapping(db: Database, collection: Collection, start: int, end: int) -> list[Booked]:
    """The stored ones, of every place, that take some of the time from `start` up to `end`."""
    if not collection.booking:
        return []
    query = f"SELECT place, starts_at, ends_at, record_id FROM {_OVERLAPPING}"
    rows = await db.fetch(query, *_span(collection, collection.booking, start, end))
    return [Booked(row["place"], row["starts_at"], row["ends_at"], row["record_id"]) for row in rows]


def extent(wanted: Sequence[Booked]) -> tuple[int, int]:
    return min(each.start for each in wanted), max(each.end for each in wanted)


def clashes(wanted: Sequence[Booked], stored: Sequence[Booked], capacity: int) -> Iterator[SlotTaken]:
    """Wherever one too many overlap, the one of them that comes last in `wanted`."""
    everyone = [*stored, *wanted]
    ongoing: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for index in sorted(range(len(everyone)), key=lambda index: everyone[index].start):
        place, start, end, _ = everyone[index]
        held = ongoing[place]
        while held and held[0][0] <= start:
            heappop(held)
        heappush(held, (end, index))
        if len(held) > capacity:
            indexes = [index for _, index in held]
            yield SlotTaken(_TAKEN, everyone[max(indexes)].record_id, everyone[min(indexes)].record_id)
            held[:] = sorted(held)[:-1]


def holding(collection: Collection, wanted: Sequence[Booked], *, of_one_record: bool) -> list[Statement]:
    """Among many records the database cannot tell which one lost a race, so the caller is to check again."""
    if not (wanted and (booking := collection.booking)):
        return []
    into = "bookings (customer_id, collection, place, starts_at, ends_at, record_id)"
    span, first = _span(collection, booking, *extent(wanted)), wanted[0].record_id
    refusal = SlotTaken(_TAKEN, first) if of_one_record else raced()
    return [
        *inserting(into, [(collection.customer_id, collection.name, *each) for each in wanted], raced()),
        sql(_WITHIN_CAPACITY, first, *span, *span, booking.capacity).or_raise(refusal),
    ]


def _span(collection: Collection, booking: Booking, start: int, end: int) -> tuple[Value, ...]:
    longest = MAX_MINUTES if isinstance(booking.minutes, str) else booking.minutes
    return collection.customer_id, collection.name, start, end + longest * 60, end
