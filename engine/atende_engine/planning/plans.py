"""Checking a plan before any of it runs, and the order in which its steps may run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from pydantic import Field, ValidationError

from atende_engine.actions.action import Action, Effect
from atende_engine.actions.task import Step
from atende_engine.errors import Invalid, did_you_mean, field_path
from atende_engine.planning.lists import lists_in
from atende_engine.planning.references import MAX_PARAMS_DEPTH, REFERENCE, referred_steps
from atende_engine.shapes import CamelModel, Json, depth

MAX_STEPS = 30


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
        steps.append(Step(step_number=len(finished) + index + 1, action=step.action, params=step.params))
        if depth(step.params) > MAX_PARAMS_DEPTH or not lists_in(step.params):
            with_results.add(steps[-1].step_number)
    if faults:
        raise Invalid("; ".join(faults))
    return steps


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
