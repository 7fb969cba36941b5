"""Cuts a message into the clauses that assert something, leaving out questions and what is denied or supposed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from atende_engine.answers.vocabulary import folded, pattern

LONGEST_CLAUSE = 400
"""A longer one is cut, which bounds the work on each."""

_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\w)|(?:(?<=\b[dsm]r)|(?<=\b[ds]ra)|(?<=\bms))\.)+[.!?]*")
_BREAK = pattern(r"[,;:](?!\d)|\u2014| - |\b<but>\b|(?=¿)")
_ASIDE = re.compile(r" ?\([^()]{0,200}\)")
_CODE = re.compile(r"#\w+")
_TAG = re.compile(r"\W*(?:certo|ne|correto|e isso|verdad|cierto|right|correct)\W*")
_DECORATION = re.compile(r"[*_`\"]")
# Folded, the Spanish "agendé" (I booked) would be "agende" (book!), and "canceló" would be "cancelo".
_SPANISH_PAST = re.compile(r"(?<=\w{3})(?:(é)|ó)\b")
_DENIED = pattern(r"\b<denying>\b|n't\b|^\W*no\b|\bno (?:\w{2,3} ){0,2}$|\b(?:that|which|que) (?:ja |ya )?$")
_SUPPOSED = pattern(r"\b<supposing>\b|^\W*caso\b")
_COURTESY = pattern(r"\b<courtesy>")
_ASKS = pattern(r"\?|\b<asking>")


class Clause(NamedTuple):
    text: str
    sentence: str
    conditional: bool
    """Whether its sentence sets a condition, as in "I will cancel it once you confirm"."""

    def denies(self, at: int) -> bool:
        """Whether the words before that place deny or only suppose what comes next."""
        lead = self.text[:at]
        return bool(
            _DENIED.search(re.split(r" (?:e|y|and|eu|yo) (?=(?:ja |ya )?$)", lead)[-1]) or _SUPPOSED.search(lead)
        )


def plain(message: str) -> str:
    """Folded, with a Spanish past tense spelled as the Portuguese one."""
    marked = _SPANISH_PAST.sub(lambda ending: "ei" if ending[1] else "ou", message.lower())
    marked = re.sub(r"uí\b", "uii", marked)  # Or "incluí" (I included) would be "inclui" (it includes).
    return _DECORATION.sub("", folded(marked))


def clauses(text: str) -> Iterator[Clause]:
    for sentence in _SENTENCE.findall(text):
        # An aside would part a subject from its verb, so only its codes are kept.
        parts = _BREAK.split(
            _ASIDE.sub(lambda aside: "".join(f" {code}" for code in _CODE.findall(aside[0])), sentence)
        )
        conditional = any(_SUPPOSED.search(part) and not _COURTESY.search(part) for part in parts)
        if sentence.endswith("?"):
            # In "Cancelei, quer mais algo?" only the end asks; in "Foi cancelado, certo?" all of it does.
            parts = [] if _TAG.fullmatch(parts[-1]) else parts[:-1]
        for part in parts:
            for start in range(0, len(part), LONGEST_CLAUSE):
                yield Clause(
                    part[start : start + LONGEST_CLAUSE].strip(), sentence[:LONGEST_CLAUSE].strip(), conditional
                )


def is_only(opening: re.Pattern[str], text: str) -> bool:
    """Whether the message is that opening, followed by nothing but "anything else?"."""
    return bool(opening.match(text)) and all(
        _COURTESY.search(sentence) or not re.search(r"\w", sentence) for sentence in _SENTENCE.findall(text)[1:]
    )


def waits_for_reply(text: str) -> bool:
    """Whether the message asks for something, beyond "anything else?"."""
    return any(_ASKS.search(sentence) and not _COURTESY.search(sentence) for sentence in _SENTENCE.findall(text))
