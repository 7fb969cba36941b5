"""Mends the small model's params: it copies only a part of a value, and makes up those that nobody gave."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from atende_engine.actions.action import Action
from atende_engine.actions.builtin.replies import interrupt_for_input
from atende_engine.actions.extraction import occurs
from atende_engine.core.language import Language, say
from atende_engine.core.types import Json
from atende_engine.core.words import FUNCTION_WORDS
from atende_engine.dates.resolver import mentions
from atende_engine.planning.plans import PlannedStep
from atende_engine.planning.references import referred_steps

_RUN = re.compile(r"[A-Za-z0-9]+(?:(?:[-_]|(?<=\d)[./](?=\d))[A-Za-z0-9]+)*")
_QUANTITY = re.compile(r"[\d.]+[a-z]{0,3}|\d{1,3}[-/]\d{1,3}")  # 1.250, 300ml, 10-20
_NUMBER_OR_TIME = re.compile(r"[\d:]+")
_SMALLEST_CODE = 100
"""A smaller integer is more likely a count that the model chose, such as 1 beside "T-1"."""


class _Whole(NamedTuple):
    text: str
    is_date: bool


def widened(params: Json, said: str, now: datetime, language: Language) -> Json:
    """`now` is when it was said, in the writer's local time."""
    said = unicodedata.normalize("NFC", said)
    folded, places = _folded(said), _places(said, now, language)
    wholes = {part: whole for part in set(_parts(params)) if (whole := _whole_of(part, folded, places))}
    # Two parts of one whole, such as a day and its time, were split on purpose.
    uses = Counter(wholes.values())

    def widen(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: widen(child) for name, child in value.items()}
        if isinstance(value, list):
            return [widen(child) for child in value]
        whole = wholes.get(_part(value))
        is_left = not whole or uses[whole] > 1 or (whole.is_date and _NUMBER_OR_TIME.fullmatch(_part(value)))
        return whole.text if whole and not is_left else value

    return {name: widen(value) for name, value in params.items()}


def _places(said: str, now: datetime, language: Language) -> list[_Whole | None]:
    """The code or the date that each character belongs to."""
    places: list[_Whole | None] = [None] * len(said)
    for run in _RUN.finditer(said):
        if re.search(r"\d", run[0]) and not _QUANTITY.fullmatch(run[0]) and not said.startswith("@", run.end()):
            places[run.start() : run.end()] = [_Whole(run[0], is_date=False)] * len(run[0])
    end = 0
    for mention in mentions(said, now, language):
        if found := re.compile(rf"(?<![^\W_]){re.escape(mention.text)}(?![^\W_])").search(said, end):
            end = found.end()
            places[found.start() : end] = [_Whole(mention.text, is_date=True)] * len(mention.text)
    return places


def _whole_of(part: str, said: str, places: list[_Whole | None]) -> _Whole | None:
    """The one whole that holds the part wherever it was written."""
    if not part or len(part) >= len(said) or any(part in words for words in FUNCTION_WORDS.values()):
        return None
    # "731" is no part of "P-7731", nor "manhã" of "amanhã".
    before, after = (r"\d" if char.isdigit() else r"[^\W\d_]" for char in (part[0], part[-1]))
    wholes: dict[str, _Whole] = {}
    for found in re.finditer(f"(?<!{before}){re.escape(part)}(?!{after})", said):
        whole = places[found.start()]
        if not whole or whole is not places[found.end() - 1] or len(whole.text) == len(part):
            return None
        wholes.setdefault(whole.text.lower(), whole)
        if len(wholes) > 1 or not (whole.is_date or re.search(r"\d", part)):
            return None
    return next(iter(wholes.values()), None)


def _parts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _parts(child)
    else:
        yield _part(value)


def _part(value: object) -> str:
    if isinstance(value, str):
        return _folded(unicodedata.normalize("NFC", value.strip()))
    return str(value) if isinstance(value, int) and value >= _SMALLEST_CODE else ""


def _folded(text: str) -> str:
    """Without case and accents, and with each character still in its place."""
    return "".join(unicodedata.normalize("NFD", char.lower())[0] for char in text)


def with_given_values(step: PlannedStep, tool: Action, known: str, language: Language) -> PlannedStep:
    fields = tool.planned_parameters
    given = {name: value for name, value in step.params.items() if _is_given(value, fields.get(name, {}), known)}
    if missing := [name for name in tool.parameters["required"] if name not in given]:
        labels = ", ".join(_label(name, fields[name]) for name in missing)[:500]
        question = say("capture_missing", language, fields=labels)
        return PlannedStep(action=interrupt_for_input.name, params={"question": question})
    return PlannedStep(action=step.action, params=given)


def _label(name: str, field: Json) -> str:
    return str(field.get("description") or name.replace("_", " ")).partition(". ")[0].rstrip(".")


def _is_given(value: object, field: Json, known: str) -> bool:
    """Only a free text or a number can be looked for."""
    if isinstance(value, bool) or not isinstance(value, str | int | float) or "enum" in field or referred_steps(value):
        return True
    return occurs(value, known)
