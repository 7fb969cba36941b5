"""How a record's values are read when records are compared."""

import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256
from zoneinfo import ZoneInfo

from atende_engine.core.cel import ConditionFailed, condition
from atende_engine.core.types import Json
from atende_engine.records.collections import Collection
from atende_engine.records.record import Record

_DAY_AND_TIME = re.compile(r"(19|[2-8]\d)\d\d-\d\d-\d\d[Tt ]\d\d:\d\d")
_UNSEEN = ("Mn", "Cc", "Cf", "Zs", "Zl", "Zp")
"""The Unicode categories of accents, spaces and characters that show nothing."""


def moment(value: object) -> datetime | None:
    """The day and time that it writes, far enough from the calendar's ends to count with."""
    try:
        return datetime.fromisoformat(value.upper()) if isinstance(value, str) and _DAY_AND_TIME.match(value) else None
    except ValueError:
        return None


def with_offsets(collection: Collection, data: Json, time_zone: str) -> Json:
    """Give the customer's offset to a booking's or a reminder's time that has none, so that it stays one instant."""
    names = [each.field for each in collection.reminders] + ([collection.booking.start] if collection.booking else [])
    bare = {name: at for name in names if (at := moment(data.get(name))) and not at.tzinfo}
    return data | {name: at.replace(tzinfo=ZoneInfo(time_zone)).isoformat() for name, at in bare.items()}


def is_exempt(unless: str | None, record: Record) -> bool:
    """A condition that cannot be worked out, as when its field is missing, exempts nothing."""
    try:
        return unless is not None and condition(unless, ("record",)).holds({"record": record.flat})
    except ConditionFailed:
        return False


def digest(collection: Collection, names: Iterable[str], data: Json) -> str | None:
    """The same for all the ways to write these fields' values; None if one is missing or blank."""
    values = {name: _plain(data.get(name), collection.rules.fields[name]) for name in names}
    if not all(values.values()):
        return None
    return sha256(json.dumps([collection.customer_id, values], sort_keys=True).encode()).hexdigest()[:32]


def _plain(value: object, field: Json) -> str:
    if value is None:
        return ""
    if field.get("format") == "date-time" and (at := moment(value)) and at.tzinfo:
        return str(at.timestamp())
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(each for each in letters if unicodedata.category(each) not in _UNSEEN)
