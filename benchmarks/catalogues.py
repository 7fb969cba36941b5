"""How searching a catalogue grows with its size: `python -m benchmarks.catalogues [EMPTY_POSTGRES_URL]`."""

import asyncio
import random
import sys
from collections import defaultdict
from statistics import median
from tempfile import TemporaryDirectory

import uvloop

from atende_engine.core.clock import system_clock
from atende_engine.core.settings import Settings
from atende_engine.models.embedded.embedder import EmbeddedEmbedder
from atende_engine.records.catalogues.indexing import CatalogueIndexer
from atende_engine.records.catalogues.search import CatalogueSearcher
from atende_engine.records.importing.imports import Imports, NewImport
from atende_engine.records.records import NewRecord, Records
from atende_engine.records.store import RecordStore
from atende_engine.records.view import RecordsView
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.stores import open_store
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer, Customers, NewCustomer
from atende_server.cli.scenarios.embedder import RememberingEmbedder
from benchmarks.records import timed

SIZES = (2_000, 50_000)
ROUNDS = 20
AT_ONCE = 30
THINGS = ("Ração", "Vacina", "Coleira", "Xampu", "Cama", "Brinquedo", "Petisco", "Escova", "Gaiola", "Tapete")
KINDS = ("para cães", "para gatos", "para aves", "premium", "para filhotes", "natural", "grande", "de viagem")
QUERIES = {"a word": "coleira", "a code": "KTR1293", "a typo": "vascina", "other words": "comida de cachorro"}


def spreadsheet(rows: int) -> NewImport:
    """Few different names, so that embedding them all takes seconds."""
    pick = random.Random(0).choice
    lines = (f"KTR-{n};{pick(THINGS)} {pick(KINDS)} {n % 20 + 1}kg;R$ {n % 300},90\n" for n in range(rows))
    return NewImport(name="itens", filename="itens.csv", content=f"Código;Nome;Preço\n{''.join(lines)}".encode())


async def measure(settings: Settings, embedder: EmbeddedEmbedder) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = defaultdict(list)
    async with open_store(settings) as db:
        jobs, search = Jobs(db, system_clock), CatalogueSearcher(db, embedder)
        store = RecordStore(db, system_clock, indexer=CatalogueIndexer(db, RememberingEmbedder(embedder), jobs))
        records = Records(db, store)

        async def find(shop: Customer, query: str) -> object:
            return (await search.search(RecordsView(store, Audience(shop)), query, shop.locale)).records

        async def after_a_write(shop: Customer) -> float:
            await records.create(shop, "itens", NewRecord(data={"nome": "Aquário"}))
            return await timed(find(shop, "aquário"))

        shops = [await Customers(db, system_clock).create(NewCustomer(name="Loja")) for _ in SIZES]
        for shop, rows in zip(shops, SIZES, strict=True):
            seconds["the import"].append(
                await timed(Imports(db, system_clock, store, jobs).run(shop, spreadsheet(rows)))
            )
            seconds["the first search, which builds the index"].append(await timed(find(shop, "coleira")))
        worker = asyncio.create_task(jobs.work())
        for shop in shops:
            while await records.is_indexing(await store.collections.get(shop, "itens")):  # noqa: ASYNC110
                await asyncio.sleep(0.5)
            await find(shop, "coleira")
        await jobs.drain()
        worker.cancel()
        for what, query in QUERIES.items():
            # The shops take turns, so that a busy moment of the machine slows them alike.
            rounds = [[await timed(find(shop, query)) for shop in shops] for _ in range(ROUNDS)]
            seconds[f"a search for {what}"] = [median(times) for times in zip(*rounds, strict=True)]
        for shop in shops:
            seconds["a search after a write"].append(median([await after_a_write(shop) for _ in range(ROUNDS)]))
            crowd = (timed(find(shop, QUERIES["other words"])) for _ in range(AT_ONCE))
            seconds[f"the last of {AT_ONCE} searches at once"].append(max(await asyncio.gather(*crowd)))
    return seconds


async def main(database_url: str | None = None) -> None:
    embedder = EmbeddedEmbedder()
    try:
        with TemporaryDirectory() as folder:
            store = {"data_dir": folder, "database_url": database_url, "secret_key": "key", "admin_token": "t" * 32}
            seconds = await measure(Settings.model_validate(store), embedder)
    finally:
        await embedder.close()
    for what, (small, large) in seconds.items():
        figures = f"{large * 1000:,.1f} ms with {SIZES[1]:,} records, {small * 1000:,.1f} ms with {SIZES[0]:,}"
        print(f"{what}: {large / small:.1f}x ({figures})")


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
