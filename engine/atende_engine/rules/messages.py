"""A rule's message, with its placeholders filled in."""

import re
from dataclasses import replace

from atende_engine.core.types import Json
from atende_engine.records.display import Display, one_line, quoted

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_CURRENCY_SIGNS = ("$", "€", "£")


def placeholders(message: str) -> list[list[str]]:
    """`{after.pet}` is `["after", "pet"]`."""
    return [found.strip().split(".") for found in _PLACEHOLDER.findall(message)]


def is_fillable(message: str, values: Json) -> bool:
    return all(_at(values, path) is not None for path in placeholders(message))


def filled(message: str, values: Json, display: Display) -> str:
    paths = iter(placeholders(message))

    def fill(found: re.Match[str]) -> str:
        path, has_sign = next(paths), message[: found.start()].rstrip().endswith(_CURRENCY_SIGNS)
        return "…" if (value := _at(values, path)) is None else _in_a_sentence(value, path[-1], display, has_sign)

    return _PLACEHOLDER.sub(fill, message)


def _at(values: object, path: list[str]) -> object:
    for name in path:
        values = values.get(name) if isinstance(values, dict) else None
    return values


def _in_a_sentence(value: object, name: str, display: Display, has_sign: bool) -> str:
    """With no quotes and no currency sign, since the message has its own."""
    shown = replace(display, currency=None).value(value, name, {})
    if isinstance(value, str) and shown == quoted(value):
        return one_line(value)
    is_money = has_sign or shown != display.value(value, name, {})
    return f"{shown}0" if is_money and re.fullmatch(r"-?\d+\D\d", shown) else shown
