"""Holding `unique` and `booking`: checked first, to say which record is refused, and again in the commit."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Invalid
from atende_engine.records import bookings, unique
from atende_engine.records.bookings import Booked
from atende_engine.records.clashes import BadBooking, RecordRefused, SlotTaken
from atende_engine.records.collections import Collection
from atende_engine.records.record import Change, Record
from atende_engine.records.unique import UniqueValue
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.tenancy.customers import Customer

_FAULTS_SHOWN = 10
_TABLES = ("unique_values", "bookings")


@dataclass
class Claims:
    """What some records of a collection take, and what they give up."""

    collection: Collection
    locale: str
    values: list[UniqueValue] = field(default_factory=list)
    booked: list[Booked] = field(default_factory=list)
    frees_values: set[str] = field(default_factory=set)
    """The ids of records whose stored values no longer count."""
    frees_time: set[str] = field(default_factory=set)
    faults: list[RecordRefused] = field(default_factory=list)

    def add(self, changes: Sequence[Change]) -> None:
        """A change that leaves them as they were claims nothing, so it cannot be refused."""
        for before, after in changes:
            try:
                (old_values, old_time), (values, time) = self._held_by(before), self._held_by(after)
            except BadBooking as fault:
                self.faults.append(fault)
                continue
            if values != old_values:
                self.values += values
                self.frees_values.update(each.record_id for each in old_values)
            if time != old_time:
                self.booked += [time] if time else []
                self.frees_time.update([old_time.record_id] if old_time else [])

    def replacing(self, old: "Claims") -> list[Statement]:
        """For the claims of every record, under new settings. Raises `Invalid`, naming the records that break them.

        A table whose claims stay the same is left alone, or adding a field would make one long commit.
        """
        if faults := list(islice(self.refusals({}, []), _FAULTS_SHOWN + 1)):
            named = "; ".join(map(_named, faults[:_FAULTS_SHOWN])) + ("; and more" if faults[_FAULTS_SHOWN:] else "")
            raise Invalid(f"stored records break these settings, so change them first: {named}")
        key = (self.collection.customer_id, self.collection.name)
        renewed = {}
        if self.values != old.values:
            renewed["unique_values"] = unique.holding(self.collection, self.values, of_one_record=False)
        if self.booked != old.booked:
            renewed["bookings"] = bookings.holding(self.collection, self.booked, of_one_record=False)
        emptying = [sql(f"DELETE FROM {table} WHERE customer_id = ? AND collection = ?", *key) for table in renewed]
        return [*emptying, *chain(*renewed.values())]

    def refusals(self, holders: Mapping[str, str], booked: Sequence[Booked]) -> Iterator[RecordRefused]:
        """Given what is stored."""
        holders = {key: id for key, id in holders.items() if id not in self.frees_values}
        booked = [each for each in booked if each.record_id not in self.frees_time]
        capacity = self.collection.booking.capacity if self.collection.booking else 0
        return chain(self.faults, unique.clashes(self.values, holders), bookings.clashes(self.booked, booked, capacity))

    def statements(self, *, of_one_record: bool) -> list[Statement]:
        """All is given up before anything is taken, so that records may swap."""
        freed = zip(_TABLES, (self.frees_values, self.frees_time), strict=True)
        return [
            *(Statement(f"DELETE FROM {table} WHERE record_id = ?", list(zip(ids))) for table, ids in freed if ids),
            *unique.holding(self.collection, self.values, of_one_record=of_one_record),
            *bookings.holding(self.collection, self.booked, of_one_record=of_one_record),
        ]

    def _held_by(self, record: Record | None) -> tuple[list[UniqueValue], Booked | None]:
        if not record:
            return [], None
        return unique.values_of(self.collection, record, self.locale), bookings.booked_by(self.collection, record)


class Constraints:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def booked(self, collection: Collection, start: int, end: int) -> list[Booked]:
        """The bookings of every place that take some of the time from `start` up to `end`, in seconds since 1970."""
        return await bookings.overlapping(self._db, collection, start, end)

    async def holding(
        self, customer: Customer, collection: Collection, changes: Sequence[Change], *, by_end_user: bool
    ) -> list[Statement]:
        """To commit after the records are written. Raises `RecordRefused` for what can be seen to fail already."""
        if not (collection.unique or collection.booking):
            return []
        claims = Claims(collection, customer.locale)
        await asyncio.to_thread(claims.add, changes)
        for each in claims.booked if by_end_user else ():
            bookings.check_open(each, customer, self._clock())
        holders = await unique.holders(self._db, collection, claims.values)
        booked = await self.booked(collection, *bookings.extent(claims.booked)) if claims.booked else []

        def checked() -> list[Statement]:
            if refusal := next(claims.refusals(holders, booked), None):
                raise refusal
            return claims.statements(of_one_record=len(changes) == 1)

        return await asyncio.to_thread(checked)


def _named(fault: RecordRefused) -> str:
    if isinstance(fault, SlotTaken):
        return f"{fault.record_id} overlaps {fault.other_id}"
    return f"{fault.record_id}: {fault.message}{f' ({fault.other_id})' if fault.other_id else ''}"
