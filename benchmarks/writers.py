"""Commits a second on PostgreSQL, by the number of writers: `python -m benchmarks.writers [CUSTOMERS]`.

Each customer has one caller, who commits what a step of a run does, again and again. Each commit is made 5 ms longer
while it holds its locks, as on a managed database that waits for a standby.
"""

import argparse
import asyncio
import time
from contextlib import AsyncExitStack
from itertools import count, cycle

from atende_engine.core.clock import system_clock
from atende_engine.core.errors import Conflict
from atende_engine.storage.database import Database, sql
from atende_engine.storage.postgres import open_postgres
from atende_engine.tenancy.customers import Customers, NewCustomer
from tests.standins.postgres import Cluster

SECONDS = 2
BODY = "x" * 1500
SLOW_COMMITS = """
    ALTER FUNCTION commit_together RENAME TO commit_at_once;
    CREATE FUNCTION commit_together(bigint, bigint, jsonb[])
    RETURNS TABLE (place integer, statement integer, refused boolean, code text, message text) LANGUAGE plpgsql AS $$
    BEGIN RETURN QUERY SELECT * FROM commit_at_once($1, $2, $3); PERFORM pg_sleep(0.005); END $$
"""
# Replicas, the writers of each, and whether all the callers are one customer's.
CASES = ((1, 1, False), (1, 2, False), (1, 4, False), (1, 8, False), (2, 8, False), (4, 8, False), (1, 8, True))


async def commit_steps(db: Database, customer_id: str, run_id: str, until: float) -> int:
    for step in count():
        if time.monotonic() >= until:
            break
        save = sql("UPDATE runs SET revision = ?, body = ? WHERE id = ? AND revision = ?", step + 1, BODY, run_id, step)
        note = sql("INSERT INTO steps (run_id, position, body) VALUES (?, ?, ?)", run_id, step, BODY)
        await db.commit(customer_id, save.or_raise(Conflict("a commit was lost")), note)
    return step


async def rate(cluster: Cluster, customers: list[str], replicas: int, writers: int) -> float:
    url = cluster.new_database()
    async with AsyncExitStack() as stack:
        servers = [await stack.enter_async_context(open_postgres(url, writers)) for _ in range(replicas)]
        for id in set(customers):
            await Customers(servers[0], system_clock).create(NewCustomer(id=id, name=id))
        callers = [(db, id, f"run{number}") for number, (id, db) in enumerate(zip(customers, cycle(servers)))]
        start = (
            "INSERT INTO runs (id, customer_id, revision, created_at, body, lease_until) VALUES (?, ?, 0, '', '', '')"
        )
        await asyncio.gather(*(db.commit(id, sql(start, run_id, id)) for db, id, run_id in callers))
        cluster.execute(SLOW_COMMITS, url)
        began = time.monotonic()
        done = await asyncio.gather(*(commit_steps(*caller, began + SECONDS) for caller in callers))
        return sum(done) / (time.monotonic() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("customers", type=int, nargs="?", default=64)
    size = parser.parse_args().customers
    print("| Customers | Replicas | Writers of each | Commits a second |\n|---|---|---|---|")
    with Cluster() as cluster:
        for replicas, writers, is_one_customer in CASES:
            customers = ["loja" if is_one_customer else f"loja{number}" for number in range(size)]
            measured = asyncio.run(rate(cluster, customers, replicas, writers))
            print(f"| {len(set(customers))} | {replicas} | {writers} | {measured:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
