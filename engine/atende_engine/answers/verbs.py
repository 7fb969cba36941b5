"""The forms of the verbs that can claim a deed, spelled as `clauses.plain` leaves them."""

import re
from collections.abc import Iterator
from typing import Literal

from atende_engine.answers.vocabulary import TABLES

Tense = Literal["past", "plural", "reflexive", "participle", "plain", "ongoing"]

_ENDINGS: dict[Tense, tuple[str, str]] = {
    "past": ("ei", "i"),
    "plural": ("amos", "imos"),
    "reflexive": ("ou aron", "iou ieron"),
    "participle": ("ado ada ados adas", "ido ida idos idas"),
    "plain": ("ar arlo arla arle", "er ir erlo irlo"),
    "ongoing": ("ando", "endo indo iendo"),
}
"""For Portuguese and Spanish verbs in -ar, and for the others."""


def _romance(verb: str) -> Iterator[tuple[str, Tense]]:
    stem = verb[:-2]
    for tense, endings in _ENDINGS.items():
        for ending in endings[not verb.endswith("ar")].split():
            yield stem + ending * (2 if stem.endswith("u") and ending == "i" else 1), tense
    if verb.endswith(("car", "gar", "zar")):  # "Marquei", "paguei", "actualicé".
        yield re.sub(".$", lambda last: {"c": "qu", "g": "gu", "z": "c"}[last[0]], stem) + "ei", "past"


def _english(verb: str) -> Iterator[tuple[str, Tense]]:
    yield verb, "plain"
    stem = verb.removesuffix("e")
    for spelled in (stem, stem + stem[-1]):
        yield spelled + "ed", "participle"
        yield spelled + "ing", "ongoing"


def _forms(table: dict[str, str]) -> Iterator[tuple[str, Tense]]:
    for verb in table["verbs"].split():
        yield from _romance(verb)
    for verb in table["english"].split():
        yield from _english(verb)
    for tense in _ENDINGS:
        yield from ((irregular, tense) for irregular in table.get(tense, "").split())


VERBS: dict[str, tuple[str, Tense]] = {
    form: (deed, tense) for deed, table in TABLES["deeds"].items() for form, tense in _forms(table)
}
"""Each form, with its deed and its tense."""
