"""How importing leads and tickets, and finding one, grow with their number."""

import random
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import uvloop

from atende_engine.clock import system_clock
from atende_engine.records.importing.imports import Imports, NewImport
from atende_engine.records.store import RecordStore
from atende_engine.records.view import RecordsView
from atende_engine.storage.sqlite import open_sqlite
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customers, NewCustomer

LOOKUPS = 500


class Seconds(NamedTuple):
    import_leads: float
    import_tickets: float
    find_a_lead: float
    find_a_ticket: float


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


async def measure(rows: int) -> Seconds:
    async def lookup(find: Callable[[int], Awaitable[object]]) -> float:
        return median([await timed(find(n)) for n in random.Random(0).sample(range(rows), LOOKUPS)])

    with TemporaryDirectory() as folder:
        async with open_sqlite(Path(folder)) as db:
            customer = await Customers(db, system_clock).create(NewCustomer(name="Loja"))
            store = RecordStore(db, system_clock)
            imports, view = Imports(db, system_clock, store), RecordsView(store, Audience(customer))
            leads, tickets = [
                await timed(
                    imports.run(customer, NewImport(name=name, filename="a.csv", content=text.encode("cp1252")))
                )
                for name, text in spreadsheets(rows).items()
            ]
            return Seconds(
                leads,
                tickets,
                await lookup(lambda n: view.leads_with(phone(n))),
                await lookup(lambda n: view.ticket(f"2026-{n:06}")),
            )


async def main() -> None:
    seconds = {rows: (await measure(rows))._asdict() for rows in (1_000, 10_000, 100_000)}
    for name in Seconds._fields:
        fewer = 10_000 if name.startswith("import") else 1_000
        small, large = seconds[fewer][name], seconds[100_000][name]
        figures = f"{large * 1000:,.2f} ms with 100,000 rows, {small * 1000:,.2f} ms with {fewer:,}"
        print(f"{name.replace('_', ' ')}: {large / small:.1f}x ({figures})")


if __name__ == "__main__":
    uvloop.run(main())
