"""How booking a slot grows with the number of past bookings. Give `postgres` to measure on that store."""

import sys
import time
from contextlib import ExitStack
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


async def measure(db: Database, past: int) -> None:
    customer = await Customers(db, system_clock).create(NewCustomer(name="Clínica"))
    store = RecordStore(db, system_clock)
    records = Records(db, store)
    visits = await records.collections.create(customer, NewCollection.model_validate(VISITS))
    changes = [(None, store.draft(customer, visits, None, visit(number), None, None)) for number in range(-past, 0)]
    began = time.perf_counter()
    statements = await store.changing(customer, visits, changes)
    checked = time.perf_counter()
    await db.commit(*statements)
    print(f"{past:,} at once: {checked - began:.1f} s to check, {time.perf_counter() - checked:.1f} s to commit")
    booking, reading, day = [], [], int(TODAY.timestamp())
    for number in range(BOOKINGS):
        began = time.perf_counter()
        await records.create(customer, visits.name, NewRecord(data=visit(number)))
        booked = time.perf_counter()
        await store.constraints.booked(visits, day, day + 3600)
        booking.append(booked - began)
        reading.append(time.perf_counter() - booked)
    print(f"after them: {median(booking) * 1000:.2f} ms to book, {median(reading) * 1000:.2f} ms to read an hour")


async def main(cluster: Cluster | None) -> None:
    for past in (1_000, 100_000):
        with TemporaryDirectory() as folder:
            async with open_postgres(cluster.new_database()) if cluster else open_sqlite(Path(folder)) as db:
                await measure(db, past)


if __name__ == "__main__":
    with ExitStack() as stack:
        uvloop.run(main(stack.enter_context(Cluster()) if "postgres" in sys.argv else None))
