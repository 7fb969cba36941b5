"""How importing leads and tickets, and finding one, grow with their number."""

import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import uvloop

from atende_engine.core.clock import system_clock
from atende_engine.records.importing.imports import Imports, NewImport
from atende_engine.records.store import RecordStore
from atende_engine.records.view import RecordsView
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.sqlite import open_sqlite
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customers, NewCustomer

LOOKUPS = 500


class Shop(NamedTuple):
    rows: int
    view: RecordsView
    import_seconds: dict[str, float]


def phone(number: int) -> str:
    return f"(11) 98{number // 10_000:03}-{number % 10_000:04}"


def spreadsheets(rows: int) -> dict[str, str]:
    leads = (f"João {n};{phone(n)};R$ 1.{n % 1000:03},50;{n % 28 + 1:02}/03/2026\r\n" for n in range(rows))
    tickets = (f"2026-{n:06};Segunda via {n};aberto\r\n" for n in range(rows))
    return {
        "leads": "Nome;Telefone;Mensalidade;Início\r\n" + "".join(leads),
        "tickets": "Protocolo;Assunto;Situação\r\n" + "".join(tickets),
    }


async def timed(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    if not await work:
        raise LookupError("an imported record was not found")
    return time.perf_counter() - start


@asynccontextmanager
async def shop(rows: int) -> AsyncIterator[Shop]:
    with TemporaryDirectory() as folder:
        async with open_sqlite(Path(folder)) as db:
            customer = await Customers(db, system_clock).create(NewCustomer(name="Loja"))
            store = RecordStore(db, system_clock)
            imports, seconds = Imports(db, system_clock, store, Jobs(db, system_clock)), {}
            for name, text in spreadsheets(rows).items():
                file = NewImport(name=name, filename=f"{name}.csv", content=text.encode("cp1252"))
                seconds[name] = await timed(imports.run(customer, file))
            yield Shop(rows, RecordsView(store, Audience(customer)), seconds)


async def lookups(find: Callable[[RecordsView, int], Awaitable[object]], *shops: Shop) -> list[float]:
    """Each shop's median. They take turns, so that a busy moment of the machine slows them alike."""
    pick = random.Random(0).randrange
    turns = [[await timed(find(each.view, pick(each.rows))) for each in shops] for _ in range(LOOKUPS)]
    return [median(times) for times in zip(*turns, strict=True)]


def report(what: str, fewer: Shop, small: float, large: float) -> None:
    figures = f"{large * 1000:,.2f} ms with 100,000 rows, {small * 1000:,.2f} ms with {fewer.rows:,}"
    print(f"{what}: {large / small:.1f}x ({figures})")


async def main() -> None:
    async with shop(1_000) as small, shop(10_000) as medium, shop(100_000) as large:
        for name, seconds in large.import_seconds.items():
            report(f"import {name}", medium, medium.import_seconds[name], seconds)
        report("find a lead", small, *await lookups(lambda view, n: view.leads_with(phone(n)), small, large))
        report("find a ticket", small, *await lookups(lambda view, n: view.ticket(f"2026-{n:06}"), small, large))


if __name__ == "__main__":
    uvloop.run(main())
