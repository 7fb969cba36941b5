"""The time, as something to pass in."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


def timestamp(moment: datetime) -> str:
    """`2026-09-25T13:00:00.000Z`: the form that the API shows and the database sorts."""
    return moment.astimezone(UTC).isoformat("T", "milliseconds")[:23] + "Z"
