"""Each customer's model calls by day and model: counted in memory, and stored every second."""

import asyncio
from collections import Counter, defaultdict
from datetime import date
from uuid import uuid4

import structlog

from atende_engine.errors import AtendeError
from atende_engine.models.chat import Usage
from atende_engine.storage.database import Database, Statement, Value

FLUSH_SECONDS = 1
NANO = 10**9

Counts = Counter[str]
Key = tuple[str, str, str]
"""A customer, a day and a model."""

_COUNTS = ("calls", "unpriced_calls", "input_tokens", "output_tokens", "nanodollars")
# It selects from customers so that one who has just been deleted does not fail everybody's batch.
_ADD = (
    f"INSERT INTO model_usage (customer_id, day, model, writer, batch, {', '.join(_COUNTS)})"
    f" SELECT id, ?, ?, ?{', CAST(? AS BIGINT)' * (1 + len(_COUNTS))} FROM customers WHERE id = ?"
    " ON CONFLICT (customer_id, day, model, writer) DO UPDATE SET batch = excluded.batch, "
    + ", ".join(f"{name} = model_usage.{name} + excluded.{name}" for name in _COUNTS)
    + " WHERE model_usage.batch < excluded.batch"
)
_READ = (
    f"SELECT day, model, {', '.join(f'SUM({name}) AS {name}' for name in _COUNTS)} FROM model_usage"
    " WHERE customer_id = ? AND day >= ? AND day <= ? GROUP BY day, model"
)

log = structlog.get_logger()


class Tally:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._writer = str(uuid4())
        self._batches = 0
        self._fresh: defaultdict[Key, Counts] = defaultdict(Counter)
        self._unconfirmed: Statement | None = None
        self._storing = asyncio.Lock()

    def add(self, customer_id: str, day: date, model: str, usage: Usage) -> None:
        counts = self._fresh[customer_id, day.isoformat(), model]
        counts["calls"] += 1
        counts["input_tokens"] += _storable(usage.input_tokens)
        counts["output_tokens"] += _storable(usage.output_tokens)
        if usage.cost_usd is None or not 0 <= usage.cost_usd < 10_000:
            counts["unpriced_calls"] += 1
        else:
            counts["nanodollars"] += round(usage.cost_usd * NANO)

    async def read(self, customer_id: str, first: date, last: date) -> dict[tuple[str, str], Counts]:
        """By day and model: what every server has stored, and what this one has counted since."""
        days = first.isoformat(), last.isoformat()
        found: defaultdict[tuple[str, str], Counts] = defaultdict(Counter)
        async with self._storing:  # Or a batch on its way would be seen twice, or not at all.
            await self._confirm()
            for row in await self._db.fetch(_READ, customer_id, *days):
                found[row["day"], row["model"]].update({name: int(row[name]) for name in _COUNTS})
            for (owner, day, model), counts in self._fresh.items():
                if owner == customer_id and days[0] <= day <= days[1]:
                    found[day, model].update(counts)
        return found

    async def work(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        """What cannot be stored is kept for the next time."""
        try:
            async with self._storing:
                await self._confirm()
                if self._fresh:
                    self._unconfirmed = self._next_batch()
                    await self._confirm()
        except AtendeError as error:
            log.error("usage.unstored", code=error.code)

    def _next_batch(self) -> Statement:
        self._batches += 1
        rows: list[list[Value]] = [
            [day, model, self._writer, self._batches, *(counts[name] for name in _COUNTS), customer_id]
            for (customer_id, day, model), counts in self._fresh.items()
        ]
        self._fresh.clear()
        return Statement(_ADD, rows)

    async def _confirm(self) -> None:
        if self._unconfirmed:
            await self._db.commit(self._unconfirmed)
            self._unconfirmed = None


def _storable(tokens: int) -> int:
    """A customer's own endpoint may report anything, and an overflow would fail everybody's batch."""
    return min(max(tokens, 0), 2**31)
