"""`{{2.records.*.email}}`: a step that runs once for each item of an earlier step's list."""

import re
from collections.abc import Mapping, Sequence

from atende_engine.actions.task import Step
from atende_engine.errors import NotFound, TooLarge
from atende_engine.planning.references import look_up, references_in, resolve, rewritten
from atende_engine.shapes import Json

MAX_ITEMS = 100

_EACH = re.compile(r"\.\*(?![^.])")


def lists_in(params: Json) -> set[tuple[int, str]]:
    """The step and the path of each list that the params go through."""
    found = ((each, _EACH.search(each[2])) for each in references_in(params))
    return {(int(reference[1]), reference[2][: star.start()]) for reference, star in found if star}


def for_each(step: Step, results: Mapping[int, Json]) -> list[Step]:
    """One step for each item, numbered from this one. An item that lacks a value is skipped, and holds up no other."""
    [(number, path)] = lists_in(step.params)
    items = look_up(number, path, results)
    if not isinstance(items, list) or not items:
        raise NotFound(f"step {number} found no items at {{{{{number}{path}}}}}", code="missing_result")
    if len(items) > MAX_ITEMS:
        raise TooLarge(f"{{{{{number}{path}}}}} has {len(items)} items, and a step goes through at most {MAX_ITEMS}")
    return [_for_item(step, index, results) for index in range(len(items))]


def moved_down(steps: Sequence[Step], after: int, by: int) -> list[Step]:
    """The steps that follow step `after`, once that has become `by` more."""

    def renumbered(reference: re.Match[str]) -> str:
        number = int(reference[1])
        return f"{{{{{number + by * (number > after)}{reference[2]}}}}}"

    return [
        step.model_copy(update={"step_number": step.step_number + by, "params": rewritten(step.params, renumbered)})
        for step in steps
    ]


def _for_item(step: Step, index: int, results: Mapping[int, Json]) -> Step:
    params = rewritten(step.params, lambda each: f"{{{{{each[1]}{_EACH.sub(f'.{index}', each[2], count=1)}}}}}")
    item = step.model_copy(update={"step_number": step.step_number + index, "params": params})
    changed = zip(references_in(step.params), references_in(params), strict=True)
    try:
        resolve({"own": [after[0] for before, after in changed if before[2] != after[2]]}, results)
    except NotFound as error:
        item.status, item.error = "skipped", error.message
    return item
