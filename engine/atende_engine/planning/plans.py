"""Checking a plan before any of it runs, the order of its steps, and those that run for each item of a list."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from pydantic import Field, ValidationError

from atende_engine.actions.action import Action, Effect
from atende_engine.core.errors import Invalid, NotFound, TooLarge, did_you_mean, field_path
from atende_engine.core.types import CamelModel, Json, depth
from atende_engine.planning.references import (
    MAX_PARAMS_DEPTH,
    REFERENCE,
    look_up,
    references_in,
    referred_steps,
    resolve,
    rewritten,
)
from atende_engine.runs.task import Step

MAX_ITEMS = 100

_EACH = re.compile(r"\.\*(?![^.])")

MAX_STEPS = 30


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


class PlannedStep(CamelModel):
    action: str
    params: Json = Field(default_factory=dict)


def checked(
    planned: Sequence[PlannedStep],
    actions: Mapping[str, Action],
    finished: Sequence[Step] = (),
    *,
    within: str = "steps",
) -> list[Step]:
    """The plan as steps numbered after the finished ones, or `Invalid` with all of its faults."""
    with_results = {step.step_number for step in finished if step.result is not None}
    steps, faults = [], []
    for index, step in enumerate(planned):
        faults += [f"{within}[{index}].{fault}" for fault in _faults(step, actions, with_results)]
        steps.append(_numbered(step, actions, len(finished) + index + 1))
        if depth(step.params) > MAX_PARAMS_DEPTH or not lists_in(step.params):
            with_results.add(steps[-1].step_number)
    if faults:
        raise Invalid("; ".join(faults))
    return steps


def _numbered(step: PlannedStep, actions: Mapping[str, Action], number: int) -> Step:
    speech = actions[step.action].speech if step.action in actions else None
    return Step(step_number=number, action=step.action, speech=speech, params=step.params)


def _faults(step: PlannedStep, actions: Mapping[str, Action], earlier: set[int]) -> Iterator[str]:
    if step.action not in actions:
        yield f"action: unknown action {step.action[:80]!r}{did_you_mean(step.action, actions)}"
        return
    if depth(step.params) > MAX_PARAMS_DEPTH:
        yield f"params: more than {MAX_PARAMS_DEPTH} levels deep"
        return
    for number in sorted(referred_steps(step.params) - earlier):
        yield f"params: refers to step {number}, which is not an earlier step with one result"
    if len(lists_in(step.params)) > 1:
        yield "params: every * of a step must go through the same list"
    try:
        actions[step.action].params.model_validate(step.params)
    except ValidationError as error:
        for fault in error.errors(include_url=False):
            if fault["type"] == "extra_forbidden" or not _awaits_reference(step.params, fault["loc"]):
                yield f"{field_path(('params', *fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"


def _awaits_reference(value: Any, path: Sequence[str | int]) -> bool:
    """Whether the value at `path` is only known once a reference is filled in. It is checked then."""
    for part in path:
        with suppress(LookupError, TypeError):  # A path also names missing fields and the branches of unions.
            value = value if isinstance(value, str) else value[part]
    return isinstance(value, str) and REFERENCE.search(value) is not None


def ready_reads(pending: Sequence[Step], actions: Mapping[str, Action], running: Collection[int]) -> list[Step]:
    """The reads that can start now: they wait for what they refer to, and for any earlier step that is not a read."""
    unfinished = {step.step_number for step in pending}
    reads = takewhile(lambda step: actions[step.action].effect is Effect.READ and not lists_in(step.params), pending)
    return [s for s in reads if s.step_number not in running and unfinished.isdisjoint(referred_steps(s.params))]
