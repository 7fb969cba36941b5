"""Performing one step."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import structlog
from pydantic import ValidationError

from atende_engine.actions.action import Action, Effect, EffectUnknown, Pause
from atende_engine.actions.context import RunContext
from atende_engine.actions.task import Step
from atende_engine.errors import AtendeError, Invalid, Unavailable
from atende_engine.runs.effects import already_done, check_confirmed
from atende_engine.runs.references import resolve
from atende_engine.runs.run import Run
from atende_engine.storage.database import Statement
from atende_engine.telemetry.work import Telemetry

T = TypeVar("T")

log = structlog.get_logger()


class Outcome(NamedTuple):
    step: Step
    problem: Pause | AtendeError | None = None
    """What kept it from completing."""
    staged: tuple[Statement, ...] = ()


class _Unforeseen(AtendeError):
    """A failure that no action vouches for, so an effect that it had begun may have happened."""


class _OutOfTime(_Unforeseen, Unavailable):
    code = "timeout"


@dataclass(frozen=True)
class Performer:
    run: Run
    context: RunContext
    deadline: float
    before_sending: Callable[[Step], Awaitable[None]]
    """Commits that an outside effect has started."""
    telemetry: Telemetry

    async def perform(self, planned: Step, action: Action) -> Outcome:
        with self.telemetry.watch("step", action.name, run=self.run.id, step=planned.step_number) as work:
            outcome = await self._perform(planned, action)
            work.outcome = outcome.step.status
            work.error = outcome.problem.code if isinstance(outcome.problem, AtendeError) else None
        return outcome

    async def _perform(self, planned: Step, action: Action) -> Outcome:
        began = time.monotonic()
        step = planned.model_copy()
        try:
            outcome = await self.guarded(self._call(step, action))
        except Pause as pause:
            step.status, outcome = "interrupted", Outcome(step, pause)
        except AtendeError as error:
            if step.status == "unknown" and isinstance(error, _Unforeseen):
                error = EffectUnknown(f"{action.name} may or may not have happened: {error.message}")
            step.status, step.error = "unknown" if isinstance(error, EffectUnknown) else "failed", error.message
            outcome = Outcome(step, error)
        step.duration_ms = round((time.monotonic() - began) * 1000)
        return outcome

    async def guarded(self, work: Awaitable[T]) -> T:
        """Hold work to the run's deadline, and keep a bug's text, which may hold anything, from the caller."""
        deadline = asyncio.timeout_at(self.deadline)
        try:
            async with deadline:
                return await work
        except (AtendeError, Pause):
            raise
        except Exception as error:
            if deadline.expired():
                raise _OutOfTime("the run took too long") from None
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("run.bug", run=self.run.id, error=type(error).__name__, where=where)
            raise _Unforeseen("an internal error stopped the run; the server's log has it") from None

    async def _call(self, step: Step, action: Action) -> Outcome:
        params = resolve(step.params, self.run.results(), nulls=self.run.has_fixed_plan)
        try:
            valid = action.params.model_validate(params)
        except ValidationError as error:
            raise Invalid.from_validation(error, "params") from None
        context = self._with_gate(step, action) if action.effect in (Effect.WRITE, Effect.OUTSIDE) else self.context
        if earlier := already_done(self.run, action, params):
            result = earlier.result
        else:
            result = (await action.perform(valid, context)).model_dump(mode="json", by_alias=True)
        if context.staged and not step.summary:
            raise TypeError("an action must call about_to before it writes")
        step.status, step.params, step.result = "completed", params, result
        return Outcome(step, staged=tuple(context.staged))

    def _with_gate(self, step: Step, action: Action) -> RunContext:
        shown = self.run.confirmation
        notes = dict(shown.notes) if shown and shown.step_number == step.step_number else {}

        async def gate(summary: str, risky: bool) -> None:
            check_confirmed(self.run, step, summary, notes, risky=risky)
            if asyncio.get_running_loop().time() >= self.deadline:
                raise _OutOfTime("the run took too long")
            step.summary = summary
            if action.effect is Effect.OUTSIDE:
                await self.before_sending(step.model_copy(update={"status": "unknown"}))
                step.status = "unknown"

        return replace(self.context, gate=gate, staged=[], notes=notes)
