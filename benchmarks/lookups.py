"""The CPU of a filtered list, a smart tag and SQL after a write, at a number of records and a hundredth of it."""

import resource
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import uvloop

from atende_engine.core.clock import system_clock
from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord, Records
from atende_engine.records.store import RecordStore
from atende_engine.records.view import RecordsView, equal_to
from atende_engine.sql.queries import Queries
from atende_engine.sql.query import Query
from atende_engine.storage.database import Database
from atende_engine.storage.sqlite import open_sqlite
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customers, NewCustomer

SIZE = 100_000
SAMPLES = 7
SCHEMA = {"properties": {"nome": {"type": "string"}, "preco": {"type": "number"}}}


def cpu() -> float:
    """With that of the queries' processes."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


async def measure(db: Database, size: int) -> dict[str, list[float]]:
    customer = await Customers(db, system_clock).create(NewCustomer(name="Loja"))
    store = RecordStore(db, system_clock)
    records, queries = Records(db, store), Queries(db, system_clock, store)
    new = NewCollection.model_validate({"name": "produtos", "schema": SCHEMA, "end_user_access": "public"})
    products = await records.collections.create(customer, new)
    rows = ({"nome": f"Mesa {n}", "preco": n} for n in range(size))
    changes = [(None, store.draft(customer, products, None, row, None, None)) for row in rows]
    await db.commit(customer.id, *await store.changing(customer, products, changes))
    operator, end_user = Audience(customer), Audience(customer, EndUser(ref="ana"))
    query = Query.read("SELECT preco FROM produtos WHERE nome = :nome")

    async def listing(name: str) -> object:
        return await equal_to(RecordsView(store, operator), "produtos", {"nome": name.upper()}, 101)

    async def selecting(audience: Audience, name: str) -> object:
        return (await queries.run(audience, query, {"nome": name})).rows

    finders: dict[str, Callable[[str], Awaitable[object]]] = {
        "a filtered list": listing,
        "an end user's smart tag": lambda name: selecting(end_user, name),
        "an operator's SQL": lambda name: selecting(operator, name),
    }
    seconds: dict[str, list[float]] = {what: [] for what in finders}
    for name in (f"Cadeira {n}" for n in range(1 + SAMPLES)):
        await records.create(customer, "produtos", NewRecord(data={"nome": name, "preco": 1}))
        for what, find in finders.items():
            began = cpu()
            if not await find(name):
                raise LookupError(f"{what} missed a new record")
            seconds[what].append(cpu() - began)
    return seconds


async def main(size: int = SIZE) -> None:
    with TemporaryDirectory() as folder:
        async with open_sqlite(Path(folder)) as db:
            few, many = await measure(db, size // 100), await measure(db, size)
    for what, (first, *later) in many.items():
        small, large = median(few[what][1:]) * 1000, median(later) * 1000
        figures = f"{large:.1f} ms with {size:,} records, {small:.1f} ms with {size // 100:,}"
        print(f"{what}, after one write: {large / small:.1f}x ({figures}); the first, {first * 1000:,.0f} ms")


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
