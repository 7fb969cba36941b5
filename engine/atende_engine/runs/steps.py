"""Performing one step, and preparing the later effects that its question can cover."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import structlog
from pydantic import ValidationError

from atende_engine.actions.action import Action, Effect, EffectUnknown, Pause
from atende_engine.actions.builtin.replies import untold
from atende_engine.actions.context import RunContext
from atende_engine.core.errors import AtendeError, Invalid, Unavailable
from atende_engine.core.types import CamelModel, Json
from atende_engine.models.hosted.retries import retries_until
from atende_engine.planning.references import referred_steps, resolve
from atende_engine.rules.referee import Referee
from atende_engine.rules.rule import Rule
from atende_engine.runs.confirmation import NeedsConfirmation, PreparedEffect
from atende_engine.runs.gate import NothingToAsk, StepGate
from atende_engine.runs.run import Run
from atende_engine.runs.task import Step
from atende_engine.storage.database import Statement
from atende_engine.telemetry.work import Telemetry

MAX_QUESTION_CHARACTERS = 60_000
"""Of the effects that one question covers: a turn's reply must have room to show them all."""

T = TypeVar("T")

log = structlog.get_logger()


def already_done(run: Run, action: Action, params: Json) -> Step | None:
    """The finished effect of an earlier round that this one would repeat.

    In a turn, a person who has been told of an effect may want it again, and is asked.
    """
    if action.effect not in (Effect.WRITE, Effect.OUTSIDE) or action.knows_its_repeats:
        return None
    steps = untold(run.finished) if run.channel_id else run.finished
    earlier = (step for step in steps if step.step_number < run.round.first_step and step.took_effect)
    return next((step for step in earlier if (step.action, step.params) == (action.name, params)), None)


class StepOutcome(NamedTuple):
    step: Step
    problem: Pause | AtendeError | None = None
    """What kept it from completing."""
    staged: tuple[Statement, ...] = ()


class _Unforeseen(AtendeError):
    """A failure that no action vouches for, so an effect that it had begun may have happened."""


class _OutOfTime(_Unforeseen, Unavailable):
    code = "timeout"
    is_lasting = False


@dataclass(frozen=True)
class StepRunner:
    run: Run
    context: RunContext
    actions: Mapping[str, Action]
    rules: Callable[[], Awaitable[Sequence[Rule]]]
    earlier_steps: Callable[[], Awaitable[list[Step]]]
    deadline: float
    before_sending: Callable[[Step], Awaitable[None]]
    """Commits that an outside effect has started."""
    telemetry: Telemetry

    async def perform(self, planned: Step) -> StepOutcome:
        with self.telemetry.watch("step", planned.action, run=self.run.id, step=planned.step_number) as work:
            outcome = await self._perform(planned)
            work.outcome = outcome.step.status
            work.error = outcome.problem.code if isinstance(outcome.problem, AtendeError) else None
        is_a_read = self.actions[planned.action].effect is Effect.READ
        if isinstance(pause := outcome.problem, NeedsConfirmation) and not is_a_read:
            await self._prepare_the_rest(pause.confirmation.effects)
            return StepOutcome(outcome.step, NeedsConfirmation(pause.confirmation, self.run.language))
        return outcome

    async def guarded(self, work: Awaitable[T]) -> T:
        """Hold work to the run's deadline, and keep a bug's text, which may hold anything, from the caller."""
        deadline = asyncio.timeout_at(self.deadline)
        try:
            async with deadline:
                with retries_until(self.deadline):
                    return await work
        except (AtendeError, Pause, NothingToAsk):
            raise
        except Exception as error:
            if deadline.expired():
                raise _OutOfTime("the run took too long") from None
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("run.bug", run=self.run.id, error=type(error).__name__, where=where)
            raise _Unforeseen("an internal error stopped the run; the server's log has it") from None

    async def _perform(self, planned: Step) -> StepOutcome:
        if planned.result:  # It was worked out with its plan.
            return StepOutcome(planned.model_copy(update={"status": "completed"}))
        began = time.monotonic()
        step = planned.model_copy()
        try:
            outcome = await self.guarded(self._call(step))
        except Pause as pause:
            step.status, outcome = "interrupted", StepOutcome(step, pause)
        except AtendeError as error:
            if step.status == "unknown" and isinstance(error, _Unforeseen):
                error = EffectUnknown(f"{step.action} may or may not have happened: {error.message}")
            step.status, step.error = "unknown" if isinstance(error, EffectUnknown) else "failed", error.message
            step.error_code, outcome = error.code, StepOutcome(step, error)
        step.duration_ms = round((time.monotonic() - began) * 1000)
        return outcome

    async def _prepare_the_rest(self, effects: list[PreparedEffect]) -> None:
        """Add the round's later effects, up to one that needs a result, cannot be prepared or is asked apart."""
        unfinished = {step.step_number for step in self.run.pending}
        for step in self.run.pending[1:]:
            if self.actions[step.action].effect not in (Effect.WRITE, Effect.OUTSIDE):
                continue
            if referred_steps(step.params) & unfinished:
                return
            try:
                await self.guarded(self._call(step.model_copy(), only_prepare=True))
            except NeedsConfirmation as pause:
                if sum(len(each.summary) for each in effects + pause.confirmation.effects) > MAX_QUESTION_CHARACTERS:
                    return
                if not (self.run.is_supervised or effects[0].goes_with(pause.confirmation.effects[0])):
                    return
                effects += pause.confirmation.effects
            except NothingToAsk:
                continue
            except (AtendeError, Pause):
                return

    async def _call(self, step: Step, *, only_prepare: bool = False) -> StepOutcome:
        action = self.actions[step.action]
        params = resolve(step.params, self.run.results(), nulls=self.run.has_fixed_plan)
        try:
            valid = action.params.model_validate(params)
        except ValidationError as error:
            raise Invalid.from_validation(error, "params") from None
        staged: list[Statement] = []
        if earlier := already_done(self.run, action, params):
            result, step.repeats = earlier.result, earlier.step_number
        else:
            shown = (confirmation := self.run.round.confirmation) and confirmation.of_step(step.step_number)
            referee = Referee(await self.rules(), self.context, self.actions, step.action, params, self.earlier_steps)
            notes, start = dict(shown.notes) if shown else {}, partial(self._start, step)
            gate = StepGate(self.run, self.context, self.actions, step, params, referee, notes, start, only_prepare)
            result = (await self._through(gate, action, valid, staged)).model_dump(mode="json", by_alias=True)
        if staged and not step.summary:
            raise TypeError("an action must call about_to before it writes")
        step.status, step.params, step.result, step.lead_id = "completed", params, result, self.context.lead_id
        return StepOutcome(step, staged=tuple(staged))

    async def _through(self, gate: StepGate, action: Action, params: object, staged: list[Statement]) -> CamelModel:
        if action.effect not in (Effect.WRITE, Effect.OUTSIDE):
            await gate.check_read()
            return await action.perform(params, self.context)
        await gate.refuse_early()
        result = await action.perform(params, replace(self.context, gate=gate, staged=staged, notes=gate.notes))
        if not gate.was_checked:  # This time it only read, which nobody could know before.
            await gate.check_read()
        return result

    async def _start(self, step: Step, summary: str) -> None:
        if asyncio.get_running_loop().time() >= self.deadline:
            raise _OutOfTime("the run took too long")
        step.summary = summary
        if self.actions[step.action].effect is Effect.OUTSIDE:
            await self.before_sending(step.model_copy(update={"status": "unknown"}))
            step.status = "unknown"
