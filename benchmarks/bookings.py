"""How booking a slot grows with the number of past bookings. Give `postgres` to measure on that store."""

import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import uvloop

from atende_engine.core.clock import system_clock
from atende_engine.core.types import Json
from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord, Records
from atende_engine.records.store import RecordStore
from atende_engine.storage.database import Database
from atende_engine.storage.postgres import open_postgres
from atende_engine.storage.sqlite import open_sqlite
from atende_engine.tenancy.customers import Customers, NewCustomer
from tests.standins.postgres import Cluster

PAST = (1_000, 100_000)
BOOKINGS = 200
TODAY = datetime(2027, 1, 4, tzinfo=UTC)
VISITS = {
    "name": "visitas",
    "schema": {"properties": {"inicio": {"type": "string", "format": "date-time"}, "sala": {}, "codigo": {}}},
    "unique": [["codigo"]],
    "booking": {"start": "inicio", "minutes": 30, "per": ["sala"], "unless": "record.sala == -1"},
}


def visit(number: int) -> Json:
    start = TODAY + timedelta(minutes=30 * (number // 4))
    return {"inicio": start.isoformat(), "sala": number % 4, "codigo": number}


async def clinic(db: Database, past: int) -> Callable[[int], Awaitable[tuple[float, float]]]:
    """Stores the past ones. What it gives takes the time of one more booking, and of reading an hour's."""
    customer = await Customers(db, system_clock).create(NewCustomer(name="Clínica"))
    store = RecordStore(db, system_clock)
    records = Records(db, store)
    visits = await records.collections.create(customer, NewCollection.model_validate(VISITS))
    changes = [(None, store.draft(customer, visits, None, visit(number), None, None)) for number in range(-past, 0)]
    began = time.perf_counter()
    statements = await store.changing(customer, visits, changes)
    checked = time.perf_counter()
    await db.commit(customer.id, *statements)
    print(f"{past:,} at once: {checked - began:.1f} s to check, {time.perf_counter() - checked:.1f} s to commit")

    async def book(number: int) -> tuple[float, float]:
        began = time.perf_counter()
        await records.create(customer, visits.name, NewRecord(data=visit(number)))
        booked = time.perf_counter()
        await store.constraints.booked(visits, int(TODAY.timestamp()), int(TODAY.timestamp()) + 3600)
        return booked - began, time.perf_counter() - booked

    return book


async def main(cluster: Cluster | None) -> None:
    async with AsyncExitStack() as stack:
        clinics = []
        for past in PAST:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            opening = open_postgres(cluster.new_database()) if cluster else open_sqlite(folder)
            clinics.append(await clinic(await stack.enter_async_context(opening), past))
        # They take turns, so that a busy moment of the machine slows them alike.
        turns = [[await book(number) for book in clinics] for number in range(BOOKINGS)]
        for past, times in zip(PAST, zip(*turns, strict=True), strict=True):
            booking, reading = (median(each) * 1000 for each in zip(*times, strict=True))
            print(f"after {past:,}: {booking:.2f} ms to book, {reading:.2f} ms to read an hour")


if __name__ == "__main__":
    with ExitStack() as stack:
        uvloop.run(main(stack.enter_context(Cluster()) if "postgres" in sys.argv else None))
