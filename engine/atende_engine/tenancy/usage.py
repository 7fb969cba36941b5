"""What a customer spends on models: the budget that admits a call, its count, and the report."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any
from uuid import uuid4
from zoneinfo import ZoneInfo

import structlog
from pydantic import BaseModel, Field

from atende_engine.core.clock import Clock
from atende_engine.core.errors import AtendeError, Invalid, RateLimited
from atende_engine.models.chat import UNREPORTED, ModelError, Spend, Usage
from atende_engine.storage.database import Database, Statement, Value
from atende_engine.telemetry.work import Telemetry
from atende_engine.tenancy.customers import Customer

FLUSH_SECONDS = 1
NANO = 10**9

Counts = Counter[str]
Key = tuple[str, str]
"""A day and a model."""

_COUNTS = ("calls", "unpriced_calls", "input_tokens", "output_tokens", "nanodollars")
# It selects from customers so that one who has just been deleted does not fail the batch.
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

MAX_DAYS = 366


class UsageCounter:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._writer = str(uuid4())
        self._batches = 0
        self._fresh: defaultdict[str, defaultdict[Key, Counts]] = defaultdict(lambda: defaultdict(Counter))
        self._unconfirmed: dict[str, list[list[Value]]] = {}
        self._storing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def add(self, customer_id: str, day: date, model: str, usage: Usage) -> None:
        counts = self._fresh[customer_id][day.isoformat(), model]
        counts["calls"] += 1
        counts["input_tokens"] += _storable(usage.input_tokens)
        counts["output_tokens"] += _storable(usage.output_tokens)
        if usage.cost_usd is None or not 0 <= usage.cost_usd < 10_000:
            counts["unpriced_calls"] += 1
        else:
            counts["nanodollars"] += round(usage.cost_usd * NANO)

    async def read(self, customer_id: str, first: date, last: date) -> dict[Key, Counts]:
        """By day and model: what every server has stored, and what this one has counted since."""
        days = first.isoformat(), last.isoformat()
        found: defaultdict[Key, Counts] = defaultdict(Counter)
        async with self._storing[customer_id]:  # Or a batch on its way would be seen twice, or not at all.
            await self._confirm(customer_id)
            for row in await self._db.fetch(_READ, customer_id, *days):
                found[row["day"], row["model"]].update({name: int(row[name]) for name in _COUNTS})
            for (day, model), counts in self._fresh.get(customer_id, {}).items():
                if days[0] <= day <= days[1]:
                    found[day, model].update(counts)
        return found

    async def work(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        """What cannot be stored is kept for the next time."""
        await asyncio.gather(*map(self._flush, {*self._fresh, *self._unconfirmed}))

    async def _flush(self, customer_id: str) -> None:
        try:
            async with self._storing[customer_id]:
                await self._confirm(customer_id)
                if fresh := self._fresh.pop(customer_id, None):
                    self._batches += 1
                    self._unconfirmed[customer_id] = [
                        [*key, self._writer, self._batches, *(counts[name] for name in _COUNTS), customer_id]
                        for key, counts in fresh.items()
                    ]
                    await self._confirm(customer_id)
        except AtendeError as error:
            log.error("usage.unstored", code=error.code)

    async def _confirm(self, customer_id: str) -> None:
        if rows := self._unconfirmed.get(customer_id):
            await self._db.commit(customer_id, Statement(_ADD, rows))
            del self._unconfirmed[customer_id]


def _storable(tokens: int) -> int:
    """A customer's own endpoint may report anything, and an overflow would fail everybody's batch."""
    return min(max(tokens, 0), 2**31)


class BudgetExceeded(RateLimited, ModelError):
    """To work under way it is a model that is down, so the work can be resumed."""

    code = "budget_exceeded"

    def __init__(self, retry_after: int | None = None) -> None:
        super().__init__("the customer's monthly_budget_usd is spent")
        self.retry_after = retry_after


class Period(BaseModel):
    first: Annotated[date | None, Field(alias="from")] = None
    last: Annotated[date | None, Field(alias="to")] = None


class Spending:
    def __init__(self, usage_counter: UsageCounter, clock: Clock, telemetry: Telemetry) -> None:
        self._usage = usage_counter
        self._clock = clock
        self._telemetry = telemetry

    async def check(self, customer: Customer) -> None:
        """Raise `BudgetExceeded` if the month's budget is spent."""
        if customer.monthly_budget_usd is None:
            return
        now = self._now(customer)
        first = now.date().replace(day=1)
        following = (first + timedelta(days=31)).replace(day=1)
        rows = await self._usage.read(customer.id, first, following - timedelta(days=1))
        if sum(counts["nanodollars"] for counts in rows.values()) >= round(customer.monthly_budget_usd * NANO):
            renewal = datetime.combine(following, time(), now.tzinfo)
            raise BudgetExceeded(math.ceil(renewal.timestamp() - now.timestamp()))

    @asynccontextmanager
    async def call(self, customer: Customer, model: str) -> AsyncIterator[Spend]:
        """Admit one call to `provider:model`. The block reports what it used; a failure is counted here."""
        await self.check(customer)
        provider, _, name = model.partition(":")
        metrics = self._telemetry.metrics

        def spend(usage: Usage) -> None:
            self._usage.add(customer.id, self._now(customer).date(), model, usage)
            if usage is not UNREPORTED:
                work.facts.update(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
            metrics.tokens(provider, "input").inc(max(usage.input_tokens, 0))
            metrics.tokens(provider, "output").inc(max(usage.output_tokens, 0))
            if usage.cost_usd is None:
                metrics.unpriced(provider).inc()
            elif usage.cost_usd > 0:
                metrics.cost(provider).inc(usage.cost_usd)

        with self._telemetry.watch("model_call", provider, customer=customer.id, model=name) as work:
            try:
                yield spend
            except ModelError as error:
                if error.usage or error.code == "model_timeout":
                    spend(error.usage or UNREPORTED)
                raise
            except asyncio.CancelledError:  # A provider may bill a call that nobody waited for.
                spend(UNREPORTED)
                raise

    async def report(self, customer: Customer, period: Period) -> dict[str, Any]:
        last = period.last or self._now(customer).date()
        first = period.first or last.replace(day=1)
        if not 0 <= (last - first).days < MAX_DAYS:
            raise Invalid(f"from: must not be after to, and a period is at most {MAX_DAYS} days")
        rows = await self._usage.read(customer.id, first, last)
        return {
            "from": first.isoformat(),
            "to": last.isoformat(),
            "time_zone": customer.time_zone,
            "monthly_budget_usd": customer.monthly_budget_usd,
            "totals": _shown(sum(rows.values(), Counter())),
            "data": [{"day": day, "model": model, **_shown(rows[day, model])} for day, model in sorted(rows)],
        }

    def _now(self, customer: Customer) -> datetime:
        return self._clock().astimezone(ZoneInfo(customer.time_zone))


def _shown(counts: Counts) -> dict[str, float | None]:
    is_unknown = 0 < counts["calls"] == counts["unpriced_calls"]
    shown = {name: counts[name] for name in ("calls", "unpriced_calls", "input_tokens", "output_tokens")}
    return {**shown, "cost_usd": None if is_unknown else counts["nanodollars"] / NANO}
