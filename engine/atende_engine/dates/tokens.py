"""Splits a text into tokens, each tagged with everything that it could mean."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from atende_engine.core.language import Language

Tags = dict[str, Any]
"""A token's meanings, each with its value, such as `{"month": 12, "number": 10}` for "dez"."""

FIRST_VALUES = {"month": 1, "nth": 1, "tens": 2, "relative": -2, "night": -2, "shift": -1, "postfix": -2}
"""The value of the first entry of a list in words.toml, where it is not 0."""

LONGEST_PHRASE = 5

_DAYS = range(1, 32)
_PIECE = re.compile(
    r"""(?P<other>https?://\S+)
    | (?P<digits>\d{1,4}(?P<mark>[-./])\d\d?(?P=mark)\d{1,4}(?![./]?\d)
               | \d{1,4}\ ?/\ ?\d{1,4}(?:\ ?/\ ?\d{2,4})?(?![./]?\d))
    | (?P<clock>\d\d?[:h]\d\d(?::\d\d)?(?!\d))
    | (?P<dotted>\d\d?\.\d\d(?![.,]?\d))
    | (?P<ordinal>\d\d?(?:°|(?:st|nd|rd|th|\.?º|[oaª]|e?ro|er|do)\b))
    | (?P<integer>\d{1,4}(?![.,/:]?\d) | \d\d?(?=,\d{4}\b))
    | (?P<figure>\d+(?:[.,/:]\d+)*)
    | (?P<word>(?:[^\W\d_]|[\u0300-\u036f])+)
    | \S""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Token:
    tags: Tags
    start: int
    end: int


def tokens(text: str, language: Language) -> list[Token]:
    """The text's tokens, with an `edge` at each end."""
    return [Token({"edge": None}, 0, 0), *_read(text, language), Token({"edge": None}, len(text), len(text))]


def known_words(text: str, language: Language) -> int:
    vocabulary = _vocabulary(language)
    return sum(len(word) > 1 and word in vocabulary for word in re.findall(r"[a-z]+", _fold(text)))


def _read(text: str, language: Language) -> Iterator[Token]:
    lexicon, longest, pieces = _lexicon(language), _longest_phrases(language), list(_PIECE.finditer(text))
    words = [_fold(piece[0]) for piece in pieces]
    at = 0
    while at < len(pieces):
        size = min(longest.get(words[at], 1), len(pieces) - at)
        while size > 1 and " ".join(words[at : at + size]) not in lexicon:
            size -= 1
        tags = lexicon.get(" ".join(words[at : at + size])) or _unlisted(pieces[at], language)
        yield Token(tags, pieces[at].start(), pieces[at + size - 1].end())
        at += size


def _unlisted(piece: re.Match[str], language: Language) -> Tags:
    if piece.lastgroup in {"word", "figure", "other"}:
        return {"word": None}
    match piece.lastgroup, re.findall(r"\d+", piece[0]):
        case "digits", parts:
            fraction = piece[0] in {"1/2", "1/3", "2/3", "1/4", "3/4", "1/8", "3/8", "24/7"}
            return {"fraction" if fraction else "digits": (parts, language == "en")}
        case ("clock" | "dotted") as kind, [hour, minute, *_]:
            return {f"written_{kind}": (int(hour), int(minute), hour.startswith("0"))}
        case "ordinal", [digits]:
            return _ordinal(int(digits)) | {"ordinal": int(digits)}
        case "integer", [digits]:
            sized = {2: "two_digits", 4: "year" if 1900 <= int(digits) < 2100 else "number"}
            return _number(int(digits)) | {sized.get(len(digits), "number"): int(digits)}
        case _:
            return {}


def _number(value: int) -> Tags:
    ranges = {"day": _DAYS, "day_number": _DAYS, "month_number": range(1, 13), "hour": range(24), "minute": range(60)}
    return {"number": value, "count": value} | {tag: value for tag, values in ranges.items() if value in values}


def _ordinal(value: int) -> Tags:
    return {"nth": value, "day": value}


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))


@cache
def _vocabulary(language: Language) -> frozenset[str]:
    return frozenset(word for phrase in _lexicon(language) for word in phrase.split())


@cache
def _longest_phrases(language: Language) -> dict[str, int]:
    """How many words the longest phrase has that begins with each word."""
    phrases = sorted((phrase.split() for phrase in _lexicon(language)), key=len)
    return {words[0]: min(len(words), LONGEST_PHRASE) for words in phrases}


@cache
def _lexicon(language: Language) -> dict[str, Tags]:
    table = tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))
    lexicon: dict[str, Tags] = defaultdict(dict)
    for tag, entries in (table["all"] | table[language]).items():
        for value, entry in enumerate([entries] if isinstance(entries, str) else entries, FIRST_VALUES.get(tag, 0)):
            for phrase in filter(None, entry.split("|")):
                lexicon[phrase] |= _meanings(tag, value)
    tens = {phrase: tags["number"] for phrase, tags in lexicon.items() if "tens" in tags}
    for phrase, tags in list(lexicon.items()):
        for tag, meanings in (("number", _number), ("nth", _ordinal)):
            if 0 < tags.get(tag, 0) < 10:
                lexicon |= {
                    f"{ten}{joint}{phrase}": meanings(value + tags[tag])
                    for ten, value in tens.items()
                    for joint in (" ", " - ", f" {table[language]['and']} ")
                }
    return {phrase: _refined(phrase, tags) for phrase, tags in lexicon.items()}


def _refined(phrase: str, tags: Tags) -> Tags:
    """Adds the tags that follow from a word's other meanings."""
    derived = {
        "sure_month": "doubtful" not in tags and "month",
        "sure_weekday": "doubtful" not in tags and "weekday",
        "sure_at": "from" not in tags and "at",
        "spelled": "number",
        "sharp": "hours" not in tags and "oclock",
        "units": phrase.endswith("s") and "unit",
        # "The third" is seldom a date, and "the twelfth" seldom anything else.
        "ordinal": tags.get("nth", 0) > 5 and "nth",
    }
    refined = tags | {tag: tags[source] for tag, source in derived.items() if source in tags}
    return {tag: value for tag, value in refined.items() if tag != "day" or "weekday" not in tags}


def _meanings(tag: str, value: int) -> Tags:
    match tag:
        case "number":
            return _number(value)
        case "tens":
            return {"tens": value} | _number(value * 10)
        case "nth":
            return _ordinal(value)
        case "one":
            return {"count": 1, "one": 1}
        case "couple":
            return {"count": 2}
        case "final":
            return {"nth": -1}
        case "unit":
            return {"unit": value, ("minutes", "hours", "days", "weeks", "fortnights", "months", "years")[value]: value}
        case _:
            return {tag: value}
