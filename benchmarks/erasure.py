"""What erasing a person and deleting a customer cost, and how long another customer waits meanwhile.

Give `postgres` for that store, and a number of records. There are a twentieth as many turns.
"""

import asyncio
import secrets
import sys
import time
from collections.abc import Awaitable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from atende_engine.core.clock import system_clock
from atende_engine.privacy.erasure import Erasure
from atende_engine.privacy.people import People, Subject
from atende_engine.privacy.removal import Removal
from atende_engine.privacy.run_owners import note_runs
from atende_engine.records.collections import LEADS, NewCollection
from atende_engine.records.importing.pending import PendingImports
from atende_engine.records.records import NewRecord, Records
from atende_engine.records.store import RecordStore
from atende_engine.runs.run import Run
from atende_engine.runs.task import Task
from atende_engine.search.conversations import ConversationSearch
from atende_engine.sql.queries import Queries
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.postgres import open_postgres
from atende_engine.storage.sqlite import open_sqlite
from atende_engine.storage.tables import Table
from atende_engine.tenancy.audience import EndUser
from atende_engine.tenancy.customers import Customer, Customers, NewCustomer
from atende_engine.tenancy.secrets import Vault
from atende_engine.tenancy.tombstones import Tombstones
from benchmarks import inbox
from tests.standins.postgres import Cluster

RECORDS = 400_000
TURNS_EACH = 5


async def add_turns(db: Database, customer: Customer, count: int) -> None:
    """People with a conversation and five runs each."""
    await inbox.fill(db, customer, count // TURNS_EACH)
    table = Table(db, system_clock, "runs", Run, columns=["lease_until"])
    fields = {"channel_id": "wa", "conversation_id": "c", "task": Task(instructions="oi"), "default_language": "pt"}
    fields |= {"status": "completed", "lease_until": "", "max_continuations": 1, "has_fixed_plan": True}
    for n in range(0, count // TURNS_EACH, 100):
        people = range(n, min(n + 100, count // TURNS_EACH))
        users = [EndUser(ref=f"u{each}", phone=f"+55119{80_000_000 + each}") for each in people] * TURNS_EACH
        await db.commit(customer.id, *(table.insert(table.new(customer.id, fields | {"end_user": u})) for u in users))


async def add_records(db: Database, store: RecordStore, customer: Customer, name: str, count: int) -> None:
    collection = await store.collections.get(customer, name)
    for start in range(0, count, 2000):
        rows = ({"name": f"Cliente {n}", "address": f"Rua {n}"} for n in range(start, min(start + 2000, count)))
        drafts = [store.draft(customer, collection, None, data, None, None) for data in rows]
        columns = [(r.id, customer.id, r.created_at, name, r.lead_id, r.model_dump_json()) for r in drafts]
        insert = """INSERT INTO records (id, customer_id, created_at, collection, lead_id, body, revision)
            VALUES (?, ?, ?, ?, ?, ?, 1)"""
        await db.commit(customer.id, Statement(insert, columns))


async def main(cluster: Cluster | None, folder: Path, count: int) -> None:
    async with open_postgres(cluster.new_database()) if cluster else open_sqlite(folder) as db:
        customers, store = Customers(db, system_clock), RecordStore(db, system_clock)
        records, removal = Records(db, store), Removal(db, Tombstones(Vault(secrets.token_hex())))
        jobs, queries = Jobs(db, system_clock), Queries(db, system_clock, store)
        imports = PendingImports(db, store, jobs, customers)
        erasure = Erasure(db, system_clock, People(db), removal, store, queries, imports, jobs, customers)
        small, large, other = [await customers.create(NewCustomer(name="Loja")) for _ in range(3)]

        async def measure(label: str, work: Awaitable[object]) -> None:
            task, began, cpu, longest = asyncio.ensure_future(work), time.perf_counter(), time.process_time(), 0.0
            while not task.done():
                asked = time.perf_counter()
                await records.create(other, LEADS, NewRecord(data={"name": "Outra"}))
                longest = max(longest, time.perf_counter() - asked)
                await asyncio.wait([task], timeout=0.02)
            await task
            spent = f"{time.perf_counter() - began:.2f} s, {time.process_time() - cpu:.2f} s of CPU"
            print(f"{label}: {spent}; another customer waited {longest:.3f} s at most", flush=True)

        for customer, turns in ((small, count // 2000), (large, count // 20)):
            await add_turns(db, customer, turns)
            await measure(f"noting whose {turns:,} runs are", note_runs(db, customer))
            await ConversationSearch(db, customers).index_all(customer)
            for ref in ("u0", "u1"):
                await measure(f"erasing {ref} among {turns:,} turns", erasure.erase(customer, Subject(contact=ref)))

        await store.collections.create(large, NewCollection(name="pedidos", json_schema={"type": "object"}))
        for name, share in ((LEADS, 4), ("tickets", 2), ("pedidos", 4)):
            await add_records(db, store, large, name, count // share)
        await ConversationSearch(db, customers).index_all(large)
        await measure(f"erasing among {count:,} records", erasure.erase(large, Subject(contact="u2")))
        await measure(f"deleting a collection of {count // 4:,}", records.delete_collection(large, "pedidos"))
        await measure(f"deleting the customer, with {count - count // 4:,}", customers.delete(large.id))


if __name__ == "__main__":
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster()) if "postgres" in sys.argv else None
        count = next((int(each) for each in sys.argv if each.isdecimal()), RECORDS)
        uvloop.run(main(cluster, Path(stack.enter_context(TemporaryDirectory())), count))
