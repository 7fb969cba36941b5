"""A period's figures."""

from dataclasses import dataclass
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from atende_engine.core.clock import Clock
from atende_engine.insights.questions import Questions
from atende_engine.storage.database import Database
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.usage import Period, Spending

DEFAULT_DAYS = 7
LISTED_REASONS = 20

_PERIOD = "conversation_days WHERE customer_id = ? AND day >= ? AND day <= ?"
_DAYS = f"SELECT day, COUNT(*) AS total, COUNT(reason) AS needed FROM {_PERIOD} GROUP BY day"
# A day has ten characters, so the least of these is the earliest day's reason. It is NULL where there is none.
_REASONS = (
    "SELECT reason, COUNT(*) AS total FROM"
    f" (SELECT SUBSTR(MIN(day || reason), 11) AS reason FROM {_PERIOD} GROUP BY conversation_id) AS firsts"
    " GROUP BY reason ORDER BY total DESC, reason"
)


@dataclass(frozen=True)
class Day:
    day: str
    conversations: int
    without_a_person: int


@dataclass(frozen=True)
class Handoffs:
    reason: str
    count: int


@dataclass(frozen=True)
class Insights:
    db: Database
    clock: Clock
    spending: Spending
    questions: Questions

    async def report(self, customer: Customer, period: Period) -> dict[str, object]:
        last = period.last or self.clock().astimezone(ZoneInfo(customer.time_zone)).date()
        first = period.first or date.fromordinal(max(last.toordinal() - DEFAULT_DAYS + 1, 1))
        # This also refuses a period that is backwards or too long.
        spent = (await self.spending.report(customer, Period.model_validate({"from": first, "to": last})))["totals"]
        where = customer.id, first.isoformat(), last.isoformat()
        counted = {
            row["day"]: (row["total"], row["total"] - row["needed"]) for row in await self.db.fetch(_DAYS, *where)
        }
        days = [(first + timedelta(days=n)).isoformat() for n in range((last - first).days + 1)]
        reasons = {row["reason"]: row["total"] for row in await self.db.fetch(_REASONS, *where)}
        [since] = await self.db.fetch(
            "SELECT MIN(day) AS day FROM conversation_days WHERE customer_id = ?", customer.id
        )
        groups, group_count = await self.questions.most_asked(customer.id, first, last)
        return {
            "from": days[0],
            "to": days[-1],
            "time_zone": customer.time_zone,
            "counted_since": since["day"],
            "conversations": sum(reasons.values()),
            "without_a_person": reasons.get(None, 0),
            "days": [Day(day, *counted.get(day, (0, 0))) for day in days],
            "handoffs": _listed([Handoffs(reason, count) for reason, count in reasons.items() if reason]),
            # With some calls unpriced, a sum of nothing says only that the cost is not known.
            "cost_usd": (spent["cost_usd"] or None) if spent["unpriced_calls"] else spent["cost_usd"],
            "unpriced_calls": spent["unpriced_calls"],
            "unanswered": groups,
            "unanswered_groups": group_count,
        }


def _listed(handoffs: list[Handoffs]) -> list[Handoffs]:
    """External agents may give any number of reasons."""
    listed = [each for each in handoffs if each.reason != "other"][:LISTED_REASONS]
    rest = sum(each.count for each in handoffs) - sum(each.count for each in listed)
    return [*listed, Handoffs("other", rest)] if rest else listed
