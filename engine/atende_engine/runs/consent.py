"""Whether a reply to "Confirma?" is a clear yes, a clear no, or something for a model to read."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Literal

from atende_engine.core.words import words

Phrase = tuple[str, ...]

_IGNORED = re.compile("['\u2019*_\ufe0f\U0001f3fb-\U0001f3ff]")  # Apostrophes, bold, italics, and an emoji's look.


def _tokens(text: str) -> Phrase:
    """Its words and its other signs, with a repeated letter taken once: "Simmm" is "sim"."""
    found = re.findall(r"[^\W_]+|[:;=]-?\)+|\S", _IGNORED.sub("", unicodedata.normalize("NFC", text)))
    return tuple(re.sub(r"(.)\1+", r"\1", "".join(words(token)) or token) for token in found)


def _phrases(lists: Mapping[str, str]) -> dict[Phrase, str]:
    return {_tokens(phrase): meaning for meaning, listed in lists.items() for phrase in listed.split("|")}


_LISTS = tomllib.loads((files(__package__) / "consent.toml").read_text(encoding="utf-8"))
_VERBS = _phrases(_LISTS["verbs"])
_MEANINGS = _VERBS | _phrases(_LISTS["replies"])
_LONGEST = max(map(len, _MEANINGS))
_FRAME = re.compile(f"^(?:{_LISTS['frames']}) ")
_UNDOING = re.compile(rf"\b(?:{_LISTS['undoing']})")


def verdict(reply: str, effects: Sequence[str]) -> Literal["yes", "no", "other"]:
    """`effects` are the infinitive phrases that were asked about. One unknown word or sign makes it "other"."""
    plain = [" ".join(words(effect)) for effect in effects]
    verbs = {_tokens(_FRAME.sub("", effect).partition(" ")[0]) for effect in plain}
    kinds = {_VERBS.get(verb, "asked") for verb in verbs}
    said = set(_meanings(_tokens(reply), dict.fromkeys(verbs, "asked") if len(verbs) == 1 else {})) - {"courtesy"}
    # A verb agrees only if it names every effect: "pode cancelar" says nothing of a booking that was asked with it.
    if said and said <= {"yes", *(kinds if len(kinds) == 1 else ())}:
        return "yes"
    calls_it_off = said == {"cancel"} and kinds <= {"make", "send"} and not any(map(_UNDOING.search, plain))
    return "no" if said == {"no"} or calls_it_off else "other"


def _meanings(tokens: Phrase, own_verb: Mapping[Phrase, str]) -> Iterator[str]:
    """Of each of its phrases, taking the longest first."""
    at = 0
    while at < len(tokens):
        starting_here = (tokens[at : at + length] for length in range(_LONGEST, 1, -1))
        phrase = next((each for each in starting_here if each in _MEANINGS), tokens[at : at + 1])
        yield _MEANINGS.get(phrase) or own_verb.get(phrase, "unclear")
        at += len(phrase)
