"""When a business is open."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

_DAY = timedelta(days=1)
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"

Period = tuple[datetime, datetime]
"""In UTC, so that adding and comparing are right across a change of daylight saving."""


def _in_order(spans: list[str]) -> list[str]:
    if any(span[:5] >= span[6:] for span in spans):
        raise ValueError("a period must end after it starts; past midnight, end it at 24:00 and go on the next day")
    if any(first[6:] > second[:5] for first, second in pairwise(sorted(spans))):
        raise ValueError("its periods must not overlap")
    return spans


Span = Annotated[str, Field(pattern=rf"^{_CLOCK}-(?:{_CLOCK}|24:00)$", examples=["08:00-12:00"])]
Spans = Annotated[list[Span], Field(default_factory=list, max_length=12), AfterValidator(_in_order)]


class Hours(BaseModel):
    """A day with no periods is closed."""

    model_config = ConfigDict(extra="forbid")

    mon: Spans
    tue: Spans
    wed: Spans
    thu: Spans
    fri: Spans
    sat: Spans
    sun: Spans

    @property
    def week(self) -> list[list[str]]:
        """Monday first, as `date.weekday` counts."""
        return [sorted(spans) for _, spans in self]


@dataclass(frozen=True)
class Schedule:
    hours: Hours | None
    """None for all day, every day."""
    closed_on: Collection[date]
    zone: ZoneInfo

    def periods(self, day: date) -> list[Period]:
        if day in self.closed_on:
            return []
        spans = self.hours.week[day.weekday()] if self.hours else ["00:00-24:00"]
        periods = ((self._moment(day, span[:5]), self._moment(day, span[6:])) for span in spans)
        return [(start, end) for start, end in periods if start < end]

    def is_open(self, at: datetime) -> bool:
        at = at.astimezone(UTC)
        return any(start <= at < end for start, end in self.periods(self._day(at)))

    def next_opening(self, at: datetime) -> datetime | None:
        """The next time that it opens after being closed, in its time zone. None if it never does."""
        at, day, open_until = at.astimezone(UTC), self._day(at), None
        # However the closed days fall, each can put off a weekly opening by only one week.
        for start, end in self._between(day, day + _DAY * 7 * (len(self.closed_on) + 1)):
            if start > at and start != open_until:
                return start.astimezone(self.zone)
            open_until = end
        return None

    def covers(self, start: datetime, end: datetime) -> bool:
        """Whether it is open from `start` to `end` without a break."""
        reached, end = start.astimezone(UTC), end.astimezone(UTC)
        for opens, closes in self._between(self._day(start), self._day(end)):
            if opens <= reached < closes:
                reached = closes
        return reached >= end

    def _between(self, first: date, last: date) -> Iterator[Period]:
        for offset in range((last - first).days + 1):
            yield from self.periods(first + _DAY * offset)

    def _day(self, at: datetime) -> date:
        return at.astimezone(self.zone).date()

    def _moment(self, day: date, clock: str) -> datetime:
        since_midnight = timedelta(hours=int(clock[:2]), minutes=int(clock[3:]))
        return (datetime.combine(day, time(), self.zone) + since_midnight).astimezone(UTC)
