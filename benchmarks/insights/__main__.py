"""Judges the grouping with the real embedder, and times a report over 100,000 conversations on each store."""

import asyncio
import random
import statistics
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop
import yaml

from atende_engine.core.clock import system_clock, timestamp
from atende_engine.core.settings import Settings
from atende_engine.engine import open_engine
from atende_engine.insights.gist import gist
from atende_engine.insights.grouping import SAME_MEANING, groups_for
from atende_engine.insights.meaning import meanings
from atende_engine.models.embedded.embedder import EmbeddedEmbedder
from atende_engine.models.embedder import Embedder
from atende_engine.storage.database import Database, Value, sql
from atende_engine.storage.inserts import inserting
from atende_engine.tenancy.customers import NewCustomer
from atende_engine.tenancy.usage import Period
from tests.standins.postgres import Cluster, programs

CONVERSATIONS, QUESTIONS, GROUPS, DAYS = 100_000, 20_000, 5_000, 30
ORDERS = 20
REPEATS = 5


async def judge(embedder: Embedder) -> None:
    """By pairs of questions, over several orders of arrival."""
    print("set       questions  cosine  precision  recall")
    for name, lines in yaml.safe_load(Path(__file__).with_name("questions.yaml").read_text()).items():
        topics = [line.split(" | ") for line in lines]
        labels = [label for label, topic in enumerate(topics) for _ in topic]
        vectors = await meanings(embedder, [gist(text) for topic in topics for text in topic])
        for least in (0.45, 0.5, 0.55, 0.6, 0.65) if name == "tuning" else (SAME_MEANING,):
            pairs = []
            for seed in range(ORDERS):
                order = random.Random(seed).sample(range(len(labels)), len(labels))
                found = zip(order, groups_for(vectors[order], [], least), strict=True)
                pairs += [(labels[a] == labels[b], x == y) for (a, x), (b, y) in combinations(found, 2)]
            right, alike, grouped = pairs.count((True, True)), *map(sum, zip(*pairs, strict=True))
            print(f"{name:<9} {len(labels):>9} {least:>7} {right / grouped:>10.0%} {right / alike:>7.0%}")


async def fill(db: Database) -> None:
    """Rows as turns would leave them, with random vectors. A few groups are large, and most are small."""
    chance, now = random.Random(0), system_clock()
    conversations: list[list[Value]] = []
    days: list[list[Value]] = []
    questions: list[list[Value]] = []
    for n in range(CONVERSATIONS):
        id, at = chance.randbytes(18).hex(), timestamp(now - timedelta(days=DAYS * (1 - n / CONVERSATIONS)))
        conversations.append([id, "loja", 1, at, "site", id, "{}"])
        days.append(["loja", at[:10], id, chance.choice([None] * 8 + ["unanswered", "taken_over"])])
        if n % (CONVERSATIONS // QUESTIONS) == 0:
            group = str(int(GROUPS * chance.random() ** 3))
            text = f"Vocês têm o produto {group} na cor {n % 7}?"
            questions.append([id, "loja", id, at[:10], at, group, text, text, chance.randbytes(768)])
    for into, rows in (
        ("conversations (id, customer_id, revision, created_at, channel_id, key, body)", conversations),
        ("conversation_days", days),
        (
            "unanswered_questions (id, customer_id, conversation_id, day, created_at, group_id, gist, text, vector)",
            questions,
        ),
    ):
        for start in range(0, len(rows), 5000):
            await db.commit("loja", *inserting(into, rows[start : start + 5000], RuntimeError(into)))
    if db.dialect == "postgres":
        await db.commit("loja", sql("ANALYZE"))  # As autovacuum would have by now.


async def timed(name: str, work: Callable[[], Awaitable[object]]) -> None:
    times, stall = [], 0.0
    for _ in range(REPEATS):
        start, task = time.perf_counter(), asyncio.ensure_future(work())
        while not task.done():
            before = time.perf_counter()
            await asyncio.sleep(0.001)
            stall = max(stall, time.perf_counter() - before)
        task.result()
        times.append(time.perf_counter() - start)
    print(f"{name:<40} {statistics.median(times) * 1000:>6.0f} ms, longest stall of the loop {stall * 1000:.0f} ms")


async def measure(embedder: Embedder, database_url: str | None) -> None:
    with TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), database_url=database_url, secret_key="key", admin_token="t" * 32)
        async with open_engine(settings, {}, embedder=embedder) as engine:
            customer = await engine.tenancy.customers.create(NewCustomer(id="loja", name="Loja"))
            db, whole = engine.insights.db, Period.model_validate({"from": system_clock().date() - timedelta(DAYS + 1)})
            await fill(db)

            async def with_new_questions() -> None:
                some = "SELECT id FROM unanswered_questions ORDER BY id LIMIT 10"
                await db.commit("loja", sql(f"UPDATE unanswered_questions SET group_id = NULL WHERE id IN ({some})"))
                await engine.insights.report(customer, Period())

            await timed(f"{db.dialect}, 7 days", lambda: engine.insights.report(customer, Period()))
            await timed(f"{db.dialect}, every day", lambda: engine.insights.report(customer, whole))
            await timed(f"{db.dialect}, 7 days, 10 questions to group", with_new_questions)


async def main() -> None:
    embedder = EmbeddedEmbedder()
    try:
        await judge(embedder)
        await measure(embedder, None)
        if not programs():
            print("PostgreSQL was not found (initdb, on PATH), so it is not measured.")
            return
        with Cluster() as cluster:
            await measure(embedder, cluster.new_database())
    finally:
        await embedder.close()


if __name__ == "__main__":
    uvloop.run(main())
