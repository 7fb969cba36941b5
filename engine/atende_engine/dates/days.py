"""What the ways of naming a day or a period mean."""

from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from enum import IntEnum

from atende_engine.dates.clocks import Clock, Part

SATURDAY = 5
LONGEST_WAIT = 8 * 12
"""In months, from one 29 February to the next."""


class Unit(IntEnum):
    MINUTE = 0
    HOUR = 1
    DAY = 2
    WEEK = 3
    FORTNIGHT = 4
    MONTH = 5
    YEAR = 6


@dataclass(frozen=True)
class Span:
    start: date
    end: date
    ambiguous: bool = False
    clock: Clock | None = None
    part: int | None = None


@dataclass(frozen=True)
class Partial:
    """A day or a month as it was written, before what it leaves out is filled in."""

    day: int | None = None
    month: int | None = None
    year: int | None = None
    ambiguous: bool = False

    def nearest(self, anchor: date, step: int = 1) -> Span:
        """Its first occurrence from `anchor` on; with a step of -1, its last one up to `anchor`."""
        if self.year and self.month:
            return self._in(date(self.year, self.month, 1))
        for months in range(LONGEST_WAIT + 1):
            month = _moved(anchor, months * step, Unit.MONTH)
            if self.month in (None, month.month):
                with suppress(ValueError):
                    span = self._in(month)
                    if span.end >= anchor if step > 0 else span.start <= anchor:
                        return span
        raise ValueError("no such day")

    def _in(self, month: date) -> Span:
        last = self.day or monthrange(month.year, month.month)[1]
        return Span(month.replace(day=self.day or 1), month.replace(day=last), self.ambiguous)


def numeric(now: datetime, digits: tuple[list[str], bool]) -> Partial | None:
    parts, month_first = digits
    first, second, *rest = map(int, parts)
    if len(parts[0]) == 4:
        return Partial(rest[0], second, first) if rest and 1900 <= first < 2100 and second and rest[0] else None
    if not (first and second) or len(parts[1]) > 2 or (rest and len(parts[2]) not in (2, 4)):
        return None
    day, month = (second, first) if second > 12 or (month_first and first <= 12) else (first, second)
    either_order = day != month and day <= 12 if month_first else second > 12
    return Partial(day, month, _full_year(now, rest[0]) if rest else None, either_order)


def numeric_month(now: datetime, digits: tuple[list[str], bool]) -> Partial | None:
    month, year, *rest = sorted(map(int, digits[0]))
    return Partial(None, month, year) if not rest and 1 <= month <= 12 and 1900 <= year < 2100 else None


def named(now: datetime, month: int, day: int | None = None, year: int | None = None) -> Partial:
    return Partial(day, month, None if year is None else _full_year(now, year))


def day_of(now: datetime, day: int, month: Partial | None = None) -> Partial:
    return replace(month or Partial(), day=day)


def in_year(now: datetime, partial: Partial, year: int) -> Partial | None:
    return replace(partial, year=year) if partial.month and not partial.year else None


def shifted_month(now: datetime, shift: int, month: int | None = None) -> Partial:
    """Next month, or next March."""
    moved = _moved(now.date(), shift, Unit.MONTH)
    if month:
        moved = Partial(month=month).nearest(moved, -1 if shift < 0 else 1).start
    return Partial(None, moved.month, moved.year)


def upcoming(now: datetime, partial: Partial) -> Span:
    return partial.nearest(now.date())


def on_weekday(now: datetime, weekday: int, partial: Partial) -> Span:
    """A date with its weekday, which can tell that the one just past is meant."""
    coming, past = partial.nearest(now.date()), partial.nearest(now.date(), -1)
    if coming.start.weekday() != weekday and past.start.weekday() == weekday and (now.date() - past.start).days < 31:
        return past
    return checked(now, weekday, coming)


def checked(now: datetime, weekday: int, span: Span) -> Span:
    return replace(span, ambiguous=span.start.weekday() != weekday)


def relative(now: datetime, days: int = 0, part: int | None = None) -> Span:
    return replace(_day(now.date() + timedelta(days)), part=part)


def night(now: datetime, days: int) -> Span:
    return relative(now, days, Part.NIGHT)


def this_part(now: datetime, shift: int, part: int = Part.MORNING) -> Span | None:
    return relative(now, shift, part) if shift <= 0 else None


def weekday(now: datetime, weekday: int, shift: int | None = None) -> Span:
    """The nearest such day. It is ambiguous where counting by calendar weeks would give another."""
    today = now.date()
    ahead = (weekday - today.weekday()) % 7
    if shift is None:
        return _day(today + timedelta(ahead or 7), ambiguous=not ahead)
    days = ahead if shift == 0 else ahead + 7 * shift if shift < 0 else (ahead or 7) + 7 * (shift - 1)
    return _day(today + timedelta(days), ambiguous=days != weekday - today.weekday() + 7 * shift)


def week(now: datetime, shift: int) -> Span:
    return _week(now.date() + timedelta(weeks=shift))


def week_of(now: datetime, span: Span) -> Span:
    return _week(span.start)


def day_of_week(now: datetime, weekday: int, week: Span) -> Span:
    return _day(week.start + timedelta(weekday), week.ambiguous)


def weekend(now: datetime, shift: int = 0) -> Span:
    coming = shift == 1 and now.weekday() < SATURDAY
    return replace(weekend_of(now, week(now, 0 if coming else shift)), ambiguous=coming)


def weekend_of(now: datetime, week: Span) -> Span:
    return replace(week, start=week.start + timedelta(SATURDAY))


def nth_weekday(now: datetime, nth: int, weekday: int, month: Partial | None = None) -> Span:
    def within(span: Span) -> date:
        days = [span.start + timedelta(days) for days in range(span.end.day)]
        matching = [day for day in days if day.weekday() == weekday]
        if not 0 < abs(nth) <= len(matching):
            raise ValueError("no such day")
        return matching[nth - 1 if nth > 0 else nth]

    month = month or Partial()
    span = month.nearest(now.date())
    return _day(within(span) if within(span) >= now.date() else within(month.nearest(span.end + timedelta(1))))


def nth_week(now: datetime, nth: int, month: Partial) -> Span:
    """A week belongs to the month that holds its Thursday, as in ISO 8601. People count in other ways too."""
    return replace(_week(nth_weekday(now, nth, 3, month).start), ambiguous=True)


def nth_weekend(now: datetime, nth: int, month: Partial) -> Span:
    return weekend_of(now, _week(nth_weekday(now, nth, SATURDAY, month).start))


def nth_day(now: datetime, nth: int, month: Partial) -> Span:
    return _day(month.nearest(now.date()).end) if nth < 0 else upcoming(now, replace(month, day=nth))


def stretch(now: datetime, which: int, period: Span) -> Span:
    """The start, middle or end of a period: a third of it, roughly."""
    length = (period.end - period.start).days + 1
    start, end = (period.start + timedelta(length * third // 3) for third in (which, which + 1))
    return Span(start, max(start, end - timedelta(1)), ambiguous=True)


def rest_of(now: datetime, period: Span) -> Span | None:
    return replace(period, start=now.date()) if period.start <= now.date() <= period.end else None


def length(now: datetime, unit: int, count: int = 1, extra: tuple[int, int] | None = None) -> tuple[int, int] | None:
    """A length of time, as a count and its unit. `extra` is the second half of "2 hours and 10 minutes"."""
    if extra is None:
        return count, unit
    factor = {(Unit.HOUR, Unit.MINUTE): 60, (Unit.WEEK, Unit.DAY): 7, (Unit.YEAR, Unit.MONTH): 12}
    ratio = factor.get((Unit(unit), Unit(extra[1])))
    return (count * ratio + extra[0], extra[1]) if ratio else None


def later(now: datetime, length: tuple[int, int], span: Span | None = None) -> Span | None:
    count, unit = length
    if unit >= Unit.DAY:
        origin = span or _day(now.date())
        return _day(_moved(origin.start, count, unit), origin.ambiguous)
    if span:
        return None
    wait = timedelta(minutes=count * (60 if unit == Unit.HOUR else 1))
    # Adding to a local time would be an hour out across a change of the clocks.
    moment = (now.astimezone(UTC) + wait).astimezone(now.tzinfo) if now.tzinfo else now + wait
    return replace(_day(moment.date()), clock=Clock(moment.hour, moment.minute, exact=True))


def earlier(now: datetime, length: tuple[int, int], span: Span | None = None) -> Span | None:
    return later(now, (-length[0], length[1]), span)


def running(now: datetime, shift: int, length: tuple[int, int]) -> Span | None:
    """The next 3 days, or the last 2 weeks. Neither holds today."""
    count, unit = length
    if abs(shift) != 1 or unit < Unit.DAY or not count:
        return None
    near, far = now.date() + timedelta(shift), _moved(now.date(), shift * count, unit)
    return Span(min(near, far), max(near, far))


def written_range(now: datetime, first: Partial | int, last: Partial | int) -> Span | None:
    """Each end lends the other the month and year that it lacks."""
    first, last = (end if isinstance(end, Partial) else Partial(end) for end in (first, last))
    if last.year or (last.month and not first.year) or not first.month:
        end = last.nearest(now.date())
        return between(now, first.nearest(end.end, -1), end)
    start = first.nearest(now.date())
    return between(now, start, last.nearest(start.start))


def between(now: datetime, first: Span | Partial, last: Span | Partial) -> Span | None:
    if isinstance(first, Partial):
        return between(now, first.nearest(last.end, -1), last) if isinstance(last, Span) else None
    end = last.nearest(first.start) if isinstance(last, Partial) else last
    return replace(first, end=end.end, ambiguous=first.ambiguous or end.ambiguous) if first.start <= end.end else None


def until_weekday(now: datetime, first: Span | int, last: int, week: Span | None = None) -> Span:
    if isinstance(first, int):
        first = day_of_week(now, first, week) if week else weekday(now, first)
    return replace(first, end=first.start + timedelta((last - first.start.weekday()) % 7 or 7))


def timed(now: datetime, span: Span, clock: Clock | None = None, part: int | None = None) -> Span | None:
    if clock and span.clock:
        return None
    return replace(span, clock=clock or span.clock, part=span.part if part is None else part)


def _day(day: date, ambiguous: bool = False) -> Span:
    return Span(day, day, ambiguous)


def _week(day: date) -> Span:
    monday = day - timedelta(day.weekday())
    return Span(monday, monday + timedelta(6))


def _moved(day: date, count: int, unit: int) -> date:
    if unit < Unit.MONTH:
        return day + timedelta(count * {Unit.DAY: 1, Unit.WEEK: 7, Unit.FORTNIGHT: 14}[Unit(unit)])
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == Unit.YEAR else 1), 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _full_year(now: datetime, year: int) -> int:
    """Two digits name a year up to 20 years ahead, or else a past one."""
    latest = now.year + 20
    return year if year >= 100 else latest - (latest - year) % 100
