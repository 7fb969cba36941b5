"""Performing one step, and the one gate between a step and its effect."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import structlog
from pydantic import ValidationError

from atende_engine.actions.action import Action, Effect, EffectUnknown, Origin, Pause
from atende_engine.actions.builtin.replies import untold
from atende_engine.actions.context import RunContext
from atende_engine.core.errors import AtendeError, Invalid, Unavailable
from atende_engine.core.types import Json
from atende_engine.models.hosted.retries import retries_until
from atende_engine.models.profile import ModelProfile
from atende_engine.planning.references import referred_steps, resolve
from atende_engine.runs.confirmation import Confirmation, NeedsConfirmation, PreparedEffect
from atende_engine.runs.run import Run
from atende_engine.runs.task import Step
from atende_engine.storage.database import Statement
from atende_engine.telemetry.work import Telemetry

MAX_QUESTION_CHARACTERS = 60_000
"""Of the effects that one question covers: a turn's reply must have room to show them all."""

T = TypeVar("T")

log = structlog.get_logger()


def needs_a_yes(
    run: Run, step: Step, actions: Mapping[str, Action], profile: ModelProfile, *, risky: bool, own_lead: bool
) -> bool:
    if run.has_fixed_plan:
        return False
    if run.is_supervised or profile.confirms_every_effect:
        return True
    if run.channel_id:
        return not own_lead
    return risky or run.round.read_foreign_text or _uses_outside_text(run, step, actions)


def already_done(run: Run, action: Action, params: Json) -> Step | None:
    """The finished effect of an earlier round that this one would repeat.

    In a turn, a person who has been told of an effect may want it again, and is asked.
    """
    if action.effect not in (Effect.WRITE, Effect.OUTSIDE) or action.knows_its_repeats:
        return None
    steps = untold(run.finished) if run.channel_id else run.finished
    earlier = (step for step in steps if step.step_number < run.round.first_step and step.took_effect)
    return next((step for step in earlier if (step.action, step.params) == (action.name, params)), None)


def _uses_outside_text(run: Run, step: Step, actions: Mapping[str, Action]) -> bool:
    """Whether its params come from the web or a tool, through however many steps."""
    tainted: set[int] = set()
    for each in run.finished:
        action = actions.get(each.action)
        if not action or action.origin is Origin.WORLD or run.references.get(each.step_number, set()) & tainted:
            tainted.add(each.step_number)
    return bool(referred_steps(step.params) & tainted)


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
    deadline: float
    before_sending: Callable[[Step], Awaitable[None]]
    """Commits that an outside effect has started."""
    telemetry: Telemetry

    async def perform(self, planned: Step) -> StepOutcome:
        with self.telemetry.watch("step", planned.action, run=self.run.id, step=planned.step_number) as work:
            outcome = await self._perform(planned)
            work.outcome = outcome.step.status
            work.error = outcome.problem.code if isinstance(outcome.problem, AtendeError) else None
        if isinstance(pause := outcome.problem, NeedsConfirmation):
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
        except (AtendeError, Pause):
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
            outcome = StepOutcome(step, error)
        step.duration_ms = round((time.monotonic() - began) * 1000)
        return outcome

    async def _prepare_the_rest(self, effects: list[PreparedEffect]) -> None:
        """Add the round's later effects, up to the first that needs another step's result or cannot be prepared."""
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
                effects += pause.confirmation.effects
            except (AtendeError, Pause):
                return

    async def _call(self, step: Step, *, only_prepare: bool = False) -> StepOutcome:
        action, context = self.actions[step.action], self.context
        params = resolve(step.params, self.run.results(), nulls=self.run.has_fixed_plan)
        try:
            valid = action.params.model_validate(params)
        except ValidationError as error:
            raise Invalid.from_validation(error, "params") from None
        if action.effect in (Effect.WRITE, Effect.OUTSIDE):
            shown = (confirmation := self.run.round.confirmation) and confirmation.of_step(step.step_number)
            notes = dict(shown.notes) if shown else {}
            context = replace(context, gate=_StepGate(self, step, params, notes, only_prepare), staged=[], notes=notes)
        if earlier := already_done(self.run, action, params):
            result, step.repeats = earlier.result, earlier.step_number
        else:
            result = (await action.perform(valid, context)).model_dump(mode="json", by_alias=True)
        if context.staged and not step.summary:
            raise TypeError("an action must call about_to before it writes")
        step.status, step.params, step.result, step.lead_id = "completed", params, result, context.lead_id
        return StepOutcome(step, staged=tuple(context.staged))


@dataclass(frozen=True)
class _StepGate:
    runner: StepRunner
    step: Step
    params: Json
    notes: Json
    only_prepare: bool

    def check(self, summary: str, *, risky: bool, own_lead: bool) -> None:
        run, step, profile = self.runner.run, self.step, self.runner.context.model.profile
        is_confirmed = (given := run.round.confirmation) and given.covers(step.step_number, summary)
        is_needed = needs_a_yes(run, step, self.runner.actions, profile, risky=risky, own_lead=own_lead)
        if self.only_prepare or (is_needed and not is_confirmed):
            effect = PreparedEffect(
                step_number=step.step_number, action=step.action, params=self.params, summary=summary, notes=self.notes
            )
            raise NeedsConfirmation(Confirmation(effects=[effect]), run.language)

    async def start(self, summary: str) -> None:
        if asyncio.get_running_loop().time() >= self.runner.deadline:
            raise _OutOfTime("the run took too long")
        self.step.summary = summary
        if self.runner.actions[self.step.action].effect is Effect.OUTSIDE:
            await self.runner.before_sending(self.step.model_copy(update={"status": "unknown"}))
            self.step.status = "unknown"
