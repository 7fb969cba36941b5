"""A reminder's message, in which `{field}` stands for that field of the record."""

import re
from collections.abc import Callable, Mapping, Sequence

from atende_engine.core.errors import Invalid, did_you_mean

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def placeholders(message: str) -> list[str]:
    return _PLACEHOLDER.findall(message)


def check_placeholders(messages: Sequence[str], fields: Mapping[str, object], readable: Sequence[str]) -> None:
    for index, message in enumerate(messages):
        for name in (name for name in placeholders(message) if name not in readable):
            why = "end users may not read" if name in fields else "the schema has no field"
            raise Invalid(f"reminders[{index}].message: {why} {name!r}{did_you_mean(name, readable)}")


def filled(message: str, value_of: Callable[[str], str]) -> str:
    """In one pass, so that braces in a value stay text."""
    return _PLACEHOLDER.sub(lambda found: value_of(found[1]), message)
