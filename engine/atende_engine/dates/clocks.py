"""What the ways of telling the time mean."""

from dataclasses import dataclass, replace
from datetime import datetime, time
from enum import IntEnum

EARLIEST_USUAL_HOUR = 7


class DayPart(IntEnum):
    DAWN = 0
    MORNING = 1
    AFTERNOON = 2
    NIGHT = 3


@dataclass(frozen=True)
class Clock:
    hour: int
    minute: int = 0
    exact: bool = False
    """Whether the hour is known to be on the 24-hour clock."""
    early: int = 0
    """The minutes before the hour, as in "ten to one"."""

    def __post_init__(self) -> None:
        time(self.hour, self.minute)

    @property
    def ambiguous(self) -> bool:
        return not self.exact and 0 < self.hour < 12

    @property
    def minutes(self) -> int:
        """Since the day began. With nothing else to go by, "at 3" is in the afternoon and "at 9" in the morning."""
        afternoon = self.ambiguous and self.hour < EARLIEST_USUAL_HOUR
        return (self.hour + 12 * afternoon) * 60 + self.minute - self.early

    def during(self, part: int | None) -> "Clock":
        if part is None or self.exact or not 0 < self.hour <= 12:
            return self
        if part == DayPart.NIGHT and self.hour % 12 < 5:
            return replace(self, hour=self.hour % 12, exact=True)
        later = part >= DayPart.AFTERNOON or (part == DayPart.MORNING and self.hour == 12)
        return replace(self, hour=self.hour % 12 + 12 * later, exact=True)


MIDNIGHT = Clock(23, 59, exact=True)


def written(now: datetime, figures: tuple[int, int, bool], meridiem: int | None = None) -> Clock:
    clock = Clock(*figures)
    return clock if meridiem is None else in_half(now, clock, meridiem)


def spoken(now: datetime, hour: int, minute: int = 0, meridiem: int | None = None, part: int | None = None) -> Clock:
    return written(now, (hour, minute, False), meridiem).during(part)


def before_hour(now: datetime, hour: Clock | int, minute: int, unit: int | None = None) -> Clock | None:
    """Without the word "minutes", only the numbers that people use for this."""
    clock = hour if isinstance(hour, Clock) else Clock(hour)
    if unit is None and minute not in {5, 10, 15, 20, 25}:
        return None
    if clock == MIDNIGHT:
        return replace(clock, minute=60 - minute)
    return None if clock.minute else replace(clock, early=minute)


def in_half(now: datetime, clock: Clock, meridiem: int) -> Clock:
    return replace(clock, hour=clock.hour % 12 + 12 * meridiem if clock.hour <= 12 else clock.hour, exact=True)


def in_part(now: datetime, clock: Clock, part: int) -> Clock:
    return clock.during(part)


def first_of_range(now: datetime, first: Clock | int, last: Clock) -> Clock:
    """In "from 2 to 4 pm", the second time tells which 2 is meant."""
    clock = first if isinstance(first, Clock) else Clock(first)
    if clock.ambiguous and not last.ambiguous:
        return in_half(now, clock, clock.hour + 12 <= last.hour)
    return clock
