"""The checks' word lists, from words.toml, as regular expressions."""

import re
import tomllib
import unicodedata
from importlib.resources import files
from typing import Any

TABLES: dict[str, Any] = tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))
NUMBERS = {word: int(value) for value, words in TABLES["numbers"].items() for word in words.split()}

_RAISED_CENTS = re.compile(r"(?<=\d)[ ,]{0,2}(?=[⁰¹²³⁴-⁹]{2}(?![⁰¹²³⁴-⁹]))")
_ACCENTS = re.compile("[\u0300-\u036f]")


def either(entries: str) -> str:
    """A pattern for any of a list's entries."""
    return f"(?:{'|'.join(entry.replace('~', ' ') for entry in entries.split())})"


def pattern(template: str) -> re.Pattern[str]:
    """Compiles a pattern in which `<name>` stands for any entry of that list."""
    while (
        filled := re.sub(r"(?<!\?P)<([a-z_]+)>", lambda name: either(TABLES["lists"][name[1]]), template)
    ) != template:
        template = filled
    return re.compile(template)


def folded(text: str) -> str:
    """In lower case, with no accents, and with raised cents after a comma."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", _RAISED_CENTS.sub(",", text))).lower()
    return plain.replace("\u2019", "'").replace("\u2010", "-").replace("\u2013", "-")
