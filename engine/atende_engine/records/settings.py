"""A collection's `unique`, `booking` and `reminders`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, field_validator

from atende_engine.core.cel import over
from atende_engine.core.errors import Invalid, did_you_mean
from atende_engine.core.types import Json, NotBlank

MAX_MINUTES = 31 * 24 * 60

Unless = Annotated[str, over("record")]


class Booking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: str
    minutes: int | str
    """A number, or the name of the field that has it."""
    per: list[str] = Field(default_factory=list, max_length=8)
    capacity: int = Field(default=1, ge=1, le=100_000)
    unless: Unless | None = None

    @field_validator("minutes", mode="before")
    @classmethod
    def _bounded(cls, minutes: JsonValue) -> JsonValue:
        if not (isinstance(minutes, str) or (type(minutes) is int and 1 <= minutes <= MAX_MINUTES)):
            raise ValueError(f"must be a whole number from 1 to {MAX_MINUTES}, or the name of a field")
        return minutes


class Reminder(BaseModel):
    model_config = ConfigDict(extra="forbid")

    field: str
    hours_before: float = Field(ge=0, le=366 * 24)
    message: Annotated[str, Field(max_length=1000), NotBlank]
    unless: Unless | None = None


UniqueSets = Annotated[list[Annotated[list[str], Field(min_length=1, max_length=8)]], Field(max_length=10)]
OptionalBooking = Annotated[Booking | None, BeforeValidator(lambda given: None if given == {} else given)]
"""`{}` is how the API, which has no null, says that there is none."""
Reminders = Annotated[list[Reminder], Field(max_length=10)]


def check_fields(
    fields: Mapping[str, Json], unique: UniqueSets, booking: Booking | None, reminders: Sequence[Reminder]
) -> None:
    """Raise `Invalid` if one of them names a field that the schema lacks, or one of the wrong kind."""
    for place, name in _named(unique, booking, reminders):
        if name not in fields:
            raise Invalid(f"{place}: the schema has no field {name!r}{did_you_mean(name, fields)}")
        if place.endswith((".start", ".field")) and fields[name].get("format") != "date-time":
            raise Invalid(f'{place}: the field {name!r} must have "format": "date-time" in the schema')
        if place.endswith(".minutes") and fields[name].get("type") not in ("integer", "number"):
            raise Invalid(f'{place}: the field {name!r} must have "type": "integer" in the schema')
        if place.startswith("booking.per") and booking and name == booking.start:
            raise Invalid(f"{place}: {name!r} is the start; name what is booked, such as a room")


def _named(unique: UniqueSets, booking: Booking | None, reminders: Sequence[Reminder]) -> Iterator[tuple[str, str]]:
    for index, names in enumerate(unique):
        yield from ((f"unique[{index}][{at}]", name) for at, name in enumerate(names))
    if booking:
        yield "booking.start", booking.start
        if isinstance(booking.minutes, str):
            yield "booking.minutes", booking.minutes
        yield from ((f"booking.per[{at}]", name) for at, name in enumerate(booking.per))
    yield from ((f"reminders[{at}].field", each.field) for at, each in enumerate(reminders))
