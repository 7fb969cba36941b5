"""The times that can still be booked. Nothing of anybody's record is in them."""

import asyncio
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import islice, product
from math import prod

from atende_engine.core.errors import Invalid, did_you_mean
from atende_engine.core.types import Json
from atende_engine.records.bookings import Booked
from atende_engine.records.constraints import Constraints
from atende_engine.records.settings import MAX_MINUTES, Booking
from atende_engine.records.values import digest
from atende_engine.records.visible import VisibleCollection
from atende_engine.tenancy.hours import Period, Schedule

MAX_DAYS = 366
MAX_PLACES = 500

_DAYS_READ_AT_ONCE = 7


class _Occupancy:
    """How many of one place's bookings go on at any instant."""

    def __init__(self, booked: Sequence[Booked]) -> None:
        self._starts, self._ends = sorted(each.start for each in booked), sorted(each.end for each in booked)

    def peak(self, start: int, end: int) -> int:
        rises = self._starts[bisect_right(self._starts, start) : bisect_left(self._starts, end)]
        return max(bisect_right(self._starts, at) - bisect_right(self._ends, at) for at in (start, *rises))


class SlotSearch:
    def __init__(
        self, visible: VisibleCollection, booking: Booking, where: Json, schedule: Schedule, moving: str | None
    ) -> None:
        self._moving = moving
        self._collection, self._capacity, self._schedule = visible.collection, booking.capacity, schedule
        where, fields = visible.as_declared(where), visible.readable | visible.writable
        for name in where.keys() - {*fields, *booking.per, booking.minutes}:
            raise Invalid(f"where: {visible.name} has no field {name!r}{did_you_mean(name, fields)}")
        minutes = where.get(booking.minutes) if isinstance(booking.minutes, str) else booking.minutes
        if not (isinstance(minutes, int | float) and 1 <= minutes <= MAX_MINUTES):
            raise Invalid(f"where.{booking.minutes}: give the booking's minutes, from 1 to {MAX_MINUTES}")
        self._seconds = round(minutes * 60)
        values = [_values(name, visible.collection.rules.fields[name], where.get(name)) for name in booking.per]
        if prod(map(len, values)) > MAX_PLACES:
            raise Invalid(f"where: there are over {MAX_PLACES} places to look in; give {' or '.join(booking.per)}")
        places = (dict(zip(booking.per, each, strict=True)) for each in product(*values))
        self._places = {key: place for place in places if (key := digest(self._collection, booking.per, place))}

    async def first(self, count: int, stored: Constraints, first: date, last: date, now: datetime) -> list[Json]:
        """A few days at a time, so that a long range costs no more than the days that it takes."""
        if not 0 <= (last - first).days < MAX_DAYS:
            raise Invalid(f"to: must be from 0 to {MAX_DAYS - 1} days after `from`")
        days = [first + timedelta(offset) for offset in range((last - first).days + 1)]
        found: list[Json] = []
        for at in range(0, len(days), _DAYS_READ_AT_ONCE):
            periods = [period for day in days[at : at + _DAYS_READ_AT_ONCE] for period in self._schedule.periods(day)]
            if len(found) < count and (periods := [(opens, closes) for opens, closes in periods if closes > now]):
                span = int(periods[0][0].timestamp()), int(periods[-1][1].timestamp()) + self._seconds
                free = self._free(periods, await stored.booked(self._collection, *span), now)
                found += await asyncio.to_thread(list, islice(free, count - len(found)))
        return found

    def _free(self, periods: Sequence[Period], booked: Sequence[Booked], now: datetime) -> Iterator[Json]:
        by_place = defaultdict(list)
        for each in booked:
            if each.record_id != self._moving:
                by_place[each.place].append(each)
        occupancy = {key: _Occupancy(by_place[key]) for key in self._places}
        for opens, closes in periods:
            for seconds in range(int(opens.timestamp()), int(closes.timestamp()), self._seconds):
                span = seconds, seconds + self._seconds
                start, end = (datetime.fromtimestamp(each, self._schedule.zone) for each in span)
                if seconds > now.timestamp() and self._schedule.covers(start, end):
                    times = {"start": start.isoformat(), "end": end.isoformat()}
                    free = (key for key, held in occupancy.items() if held.peak(*span) < self._capacity)
                    yield from (times | self._places[key] | times for key in free)


def _values(name: str, field: Json, given: object) -> list[object]:
    choices = [each for each in field.get("enum", ()) if each is not None]
    if given is None or not str(given).strip():
        if not choices:
            raise Invalid(f"where.{name}: required, since each {name} has its own free times")
        return choices
    if choices and given not in choices:
        raise Invalid(f"where.{name}: must be one of {', '.join(map(str, choices))}")
    if isinstance(given, list | dict):
        raise Invalid(f"where.{name}: give one value")
    return [given]
