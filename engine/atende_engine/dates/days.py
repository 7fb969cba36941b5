"""What the ways of naming a day or a period mean."""

from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from atende_engine.dates.clocks import Clock, DayPart, before_hour

SATURDAY = 5
LONGEST_WAIT = 8 * 12
"""In months, from one 29 February to the next."""


@dataclass(frozen=True)
class Length:
    months: int = 0
    days: int = 0
    minutes: int = 0

    def __mul__(self, factor: int) -> "Length":
        return Length(self.months * factor, self.days * factor, self.minutes * factor)

    def after(self, day: date) -> date:
        year, month = divmod(day.year * 12 + day.month - 1 + self.months, 12)
        return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1])) + timedelta(self.days)


UNITS = (Length(minutes=1), Length(minutes=60), Length(days=1), Length(days=7), Length(days=14), Length(1), Length(12))
"""In the order of `unit` in words.toml."""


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
            month = Length(months * step).after(anchor)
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
    return replace(partial, year=_full_year(now, year)) if partial.month and not partial.year else None


def in_short_year(now: datetime, partial: Partial, year: int) -> Partial | None:
    """Only a number that can be neither a day nor an hour."""
    return in_year(now, partial, year) if year > 31 else None


def listed_day(now: datetime, day: int, last: Partial) -> Partial | None:
    """The 10 of "10 and 11 April"."""
    return replace(last, day=day) if last.day and day < last.day else None


def shifted_month(now: datetime, shift: int, month: int | None = None) -> Partial:
    """Next month, or next March."""
    moved = Length(shift).after(now.date())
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
    return relative(now, days, DayPart.NIGHT)


def this_part(now: datetime, shift: int, part: int = DayPart.MORNING) -> Span | None:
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


def attempt(now: datetime, which: int, period: Span) -> Span:
    """The start, middle or end of a period: a third of it, roughly."""
    length = (period.end - period.start).days + 1
    start, end = (period.start + timedelta(length * third // 3) for third in (which, which + 1))
    return Span(start, max(start, end - timedelta(1)), ambiguous=True)


def rest_of(now: datetime, period: Span) -> Span | None:
    return replace(period, start=now.date()) if period.start <= now.date() <= period.end else None


def before_clock(now: datetime, length: Length, hour: Clock | int) -> Clock | None:
    """As in "half an hour before 8"."""
    return before_hour(now, hour, length.minutes, 0) if 0 < length.minutes < 60 else None


def length(now: datetime, unit: int, count: int) -> Length:
    return UNITS[unit] * count


def total(now: datetime, one: Length, other: Length) -> Length:
    return Length(one.months + other.months, one.days + other.days, one.minutes + other.minutes)


def later(now: datetime, length: Length, span: Span | None = None) -> Span | None:
    if not length.minutes:
        origin = span or _day(now.date())
        return _day(length.after(origin.start), origin.ambiguous)
    if span:
        return None
    now, wait = datetime.combine(length.after(now.date()), now.timetz()), timedelta(minutes=length.minutes)
    # Adding to a local time would be an hour out across a change of the clocks.
    moment = (now.astimezone(UTC) + wait).astimezone(now.tzinfo) if now.tzinfo else now + wait
    return replace(_day(moment.date()), clock=Clock(moment.hour, moment.minute, exact=True))


def earlier(now: datetime, length: Length, span: Span | None = None) -> Span | None:
    return later(now, length * -1, span)


def beyond(now: datetime, length: Length, days: int) -> Span | None:
    """In "uma semana depois de amanhã", the last three words are not the day after tomorrow."""
    return later(now, length * (days // 2), relative(now, days // 2)) if abs(days) == 2 else None


def running(now: datetime, shift: int, length: Length) -> Span | None:
    """The next 3 days, or the last 2 weeks. Neither holds today."""
    if abs(shift) != 1 or not (length.months or length.days):
        return None
    near, far = now.date() + timedelta(shift), (length * shift).after(now.date())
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


def at_hour_of_part(now: datetime, span: Span, hour: int) -> Span | None:
    """A bare number is an hour beside "tonight", and not beside "today"."""
    return None if span.part is None else timed(now, span, Clock(hour))


def _day(day: date, ambiguous: bool = False) -> Span:
    return Span(day, day, ambiguous)


def _week(day: date) -> Span:
    monday = day - timedelta(day.weekday())
    return Span(monday, monday + timedelta(6))


def _full_year(now: datetime, year: int) -> int:
    """Two digits name a year up to 20 years ahead, or else a past one."""
    latest = now.year + 20
    return year if year >= 100 else latest - (latest - year) % 100
