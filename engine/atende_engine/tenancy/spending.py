"""What a customer spends on models: the budget that admits a call, its count, and the report."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from atende_engine.clock import Clock
from atende_engine.errors import Invalid, RateLimited
from atende_engine.models.chat import ModelError, Spend, Usage
from atende_engine.telemetry.work import Telemetry
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.tally import NANO, Counts, Tally

MAX_DAYS = 366
UNREPORTED = Usage(0, 0, None)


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
    def __init__(self, tally: Tally, clock: Clock, telemetry: Telemetry) -> None:
        self._tally = tally
        self._clock = clock
        self._telemetry = telemetry

    async def check(self, customer: Customer) -> None:
        """Raise `BudgetExceeded` if the month's budget is spent."""
        if customer.monthly_budget_usd is None:
            return
        now = self._now(customer)
        first = now.date().replace(day=1)
        following = (first + timedelta(days=31)).replace(day=1)
        rows = await self._tally.read(customer.id, first, following - timedelta(days=1))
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
            self._tally.add(customer.id, self._now(customer).date(), model, usage)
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
        rows = await self._tally.read(customer.id, first, last)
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
