"""A run as a graph: every step of its plan, and the earlier steps that each one waits for."""

from collections.abc import Mapping

from pydantic import BaseModel

from atende_engine.actions.action import Action, Effect
from atende_engine.planning.references import referred_steps
from atende_engine.runs.results import RunSummary
from atende_engine.runs.run import Run
from atende_engine.runs.task import Step


class StepNode(BaseModel):
    step: Step
    round: int
    effect: Effect | None
    """None if the action has left the catalogue."""
    uses: list[int]
    """The steps whose results its params refer to."""
    after: list[int]
    """The steps that it waits for only to keep the order."""


class RunGraph(BaseModel):
    run: RunSummary
    nodes: list[StepNode]
    error: str | None


def nodes_of(run: Run, actions: Mapping[str, Action]) -> list[StepNode]:
    """A round's reads run together, and any other step runs alone. `after` leaves out what other edges imply."""
    steps = {step.step_number: step for step in (*run.pending, *run.result().steps)}
    nodes = []
    round, barrier = 1, set[int]()
    loose_ends: set[int] = set()
    for number, step in sorted(steps.items()):
        effect = actions[step.action].effect if step.action in actions else None
        uses = referred_steps(step.params) if step.result is None else run.references.get(number, set())
        if step.round != round:
            round, barrier = step.round, loose_ends
        if effect is Effect.READ:
            after = barrier - uses if max(barrier, default=0) >= max(uses, default=0) else set()
        else:
            after, barrier = loose_ends - uses, {number}
        loose_ends = loose_ends - uses - after | {number}
        nodes.append(StepNode(step=step, round=step.round, effect=effect, uses=sorted(uses), after=sorted(after)))
    return nodes
