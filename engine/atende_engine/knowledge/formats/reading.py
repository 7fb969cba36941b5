"""What a format's reader gives, and its limits."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from atende_engine.core.errors import TooLarge

MAX_CHARACTERS = 2_000_000
MAX_PLACES = 10


class Reading(NamedTuple):
    text: str
    warnings: list[str]


def within_limit(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise TooLarge(f"the document has more than {MAX_CHARACTERS:,} characters of text; split it")


def is_flyer(text: str) -> bool:
    """Whether the little text that goes with a lone picture is more than a label or a scanner's stamp."""
    return len(text) >= 15 and not re.search(r"(?i)scan|digitaliz", text)


def left_out(what: str, places: Sequence[str]) -> list[str]:
    """One warning for all the places, or none if there is no place."""
    places = list(dict.fromkeys(places))
    more = f" and {len(places) - MAX_PLACES} more" if len(places) > MAX_PLACES else ""
    return [f"{what} left out: {', '.join(places[:MAX_PLACES])}{more}."] if places else []
