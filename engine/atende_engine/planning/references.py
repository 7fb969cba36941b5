"""`{{2.ticket.protocol}}`: a part of an earlier step's result, used in a later step's params."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from atende_engine.core.errors import Invalid, NotFound, TooLarge
from atende_engine.core.types import MAX_DEPTH, Json, depth

REFERENCE = re.compile(r"\{\{ *([0-9]{1,9})((?:\.[^.{}\s]+)*) *\}\}")
MAX_INSERTED_CHARACTERS = 8 * 2**20
MAX_PARAMS_DEPTH = MAX_DEPTH - 4
"""A request's body, plan, steps and step take the other four levels."""

_ABSENT = object()


def references_in(value: object) -> list[re.Match[str]]:
    if not value:
        return []
    if isinstance(value, str):
        return list(REFERENCE.finditer(value))
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [reference for child in children for reference in references_in(child)]


def referred_steps(value: object) -> set[int]:
    return {int(reference[1]) for reference in references_in(value)}


def rewritten(value: Any, rewrite: Callable[[re.Match[str]], str]) -> Any:
    """With each reference replaced by what `rewrite` makes of it."""
    if isinstance(value, dict):
        return {name: rewritten(child, rewrite) for name, child in value.items()}
    if isinstance(value, list):
        return [rewritten(child, rewrite) for child in value]
    return REFERENCE.sub(rewrite, value) if isinstance(value, str) else value


def resolve(params: Json, results: Mapping[int, Json], *, nulls: bool = False) -> Json:
    """Fill in the references, in one pass: inserted text is never expanded again.

    A null is "nothing found" and fails, unless `nulls` lets a reference that stands alone keep it.
    """
    if not referred_steps(params):
        return params
    room = MAX_INSERTED_CHARACTERS

    def insert(reference: re.Match[str], *, may_be_null: bool = False) -> tuple[Any, str]:
        nonlocal room
        part = look_up(int(reference[1]), reference[2], results)
        if part is _ABSENT or (part is None and not may_be_null):
            raise NotFound(f"step {reference[1]} found nothing at {reference[0]}", code="missing_result")
        text = part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)
        if (room := room - len(text)) < 0:
            raise TooLarge(f"references insert more than {MAX_INSERTED_CHARACTERS:,} characters into one step")
        return part, text

    def fill(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: fill(child) for name, child in value.items()}
        if isinstance(value, list):
            return [fill(child) for child in value]
        if not isinstance(value, str):
            return value
        if alone := REFERENCE.fullmatch(value):
            return insert(alone, may_be_null=nulls)[0]
        return REFERENCE.sub(lambda reference: insert(reference)[1], value)

    filled: Json = fill(params)
    if depth(filled) > MAX_PARAMS_DEPTH:
        raise Invalid(f"references make the params more than {MAX_PARAMS_DEPTH} levels deep")
    return filled


def look_up(step_number: int, path: str, results: Mapping[int, Json]) -> Any:
    part: Any = results.get(step_number, _ABSENT)
    for name in path.split(".")[1:]:
        if isinstance(part, list):
            part = part[int(name)] if re.fullmatch("[0-9]{1,9}", name) and int(name) < len(part) else _ABSENT
        else:
            part = part.get(name, _ABSENT) if isinstance(part, dict) else _ABSENT
    return part
