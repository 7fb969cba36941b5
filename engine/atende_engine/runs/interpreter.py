"""Taking a run through its rounds until it completes, pauses or fails.

1. The planner is shown what is known, and gives steps.
2. The steps run. Nothing is reported before it is in the journal.
3. If they end in the answer or a question, the run stops. Otherwise, or if one failed, the next round begins.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from atende_engine.actions.action import Effect, EffectUnknown, Pause
from atende_engine.actions.catalogue import AvailableActions
from atende_engine.actions.context import RunContext
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import AtendeError, Conflict, Forbidden, Unavailable
from atende_engine.core.words import words
from atende_engine.planning.planner import Planner
from atende_engine.planning.plans import for_each, lists_in, moved_down, ready_reads
from atende_engine.planning.references import referred_steps
from atende_engine.rules.rule import Rule
from atende_engine.runs.confirmation import NeedsConfirmation
from atende_engine.runs.journal import Journal, RunInProgress
from atende_engine.runs.results import Event, EventType
from atende_engine.runs.run import FINAL_FAILURES, Budget, Failure, Run
from atende_engine.runs.steps import StepOutcome, StepRunner
from atende_engine.runs.task import Step
from atende_engine.storage.database import Statement
from atende_engine.storage.leases import Fence
from atende_engine.telemetry.work import Telemetry

MAX_STEPS_BETWEEN_STOPS = 200
MAX_TRIES = 3
"""Of one step that keeps failing, and of a run that gets no further."""
WRITE_ATTEMPTS = 50
QUICK_READ_SECONDS = 0.1
"""Reads that end this soon share one commit with their plan, unless the run is streamed."""

Emit = Callable[[Event], None]
Problem = Pause | AtendeError | None


class Terms(NamedTuple):
    available: AvailableActions
    rules: Callable[[], Awaitable[Sequence[Rule]]]
    """Asked at each step, so that a new rule binds a run that is under way."""
    cutoff: float
    emit: Emit | None
    is_streamed: bool
    telemetry: Telemetry
    on_stopping: Callable[[], Sequence[Statement]]
    """What commits with the run's completion, pause or failure."""
    fence: Fence
    on_acting: Sequence[Statement]


class Interpreter:
    """One worker's attempt of one run. Reads run as tasks, but one coroutine at a time changes the run or saves it."""

    def __init__(
        self, run: Run, context: RunContext, terms: Terms, planner: Planner, journal: Journal, clock: Clock
    ) -> None:
        self._run = run
        self._context = context
        self._terms = terms
        self._available = terms.available
        self._planner = planner
        self._journal = journal
        self._clock = clock
        self._unsent: list[Event] = []
        self._has_news = False
        self._has_acted = False
        self._began = time.monotonic() - run.metrics.total_duration_ms / 1000

    @property
    def _steps(self) -> StepRunner:
        """Not kept, since it refers back to this object, and the whole run would wait for the garbage collector."""
        run, terms = self._run, self._terms
        return StepRunner(
            run,
            self._context,
            terms.available.actions,
            terms.rules,
            partial(self._journal.earlier_steps, run),
            terms.cutoff,
            self._mark_started,
            terms.telemetry,
        )

    async def go(self) -> None:
        run, provider = self._run, self._context.model.name.partition(":")[0]
        ids = {"customer": run.customer_id, "run": run.id, "conversation": run.conversation_id}
        with self._terms.telemetry.watch("run", provider, **ids) as work:
            await self._go()
            work.outcome, work.error = run.status, run.failure.code if run.failure else None

    async def _go(self) -> None:
        run = self._run
        if run.has_fixed_plan and not any(entry.type == "plan_created" for entry in run.audit):
            self._note("plan_created", f"The caller gave the plan: {_names(run.pending)}.", steps=run.pending)
            if self._terms.is_streamed:  # The plan itself was committed with the run.
                await self._save()
        while run.status == "running":
            if run.round.is_planned:
                self._conclude(self._obstacle() or self._expand_lists() or await self._run_next())
            else:
                await self._plan()
                if run.status == "running" and run.pending[-1].result:  # The answer commits with its plan.
                    self._conclude(await self._run_next())
                elif run.status == "running" and self._is_a_read(run.pending[0]):
                    continue
            await self._save(*(() if run.status == "running" else self._terms.on_stopping()))

    async def _plan(self) -> None:
        run, model = self._run, self._context.model
        try:
            planning = self._planner.plan(self._context, must_answer=run.budget.rounds >= model.profile.rounds)
            proposal = await self._steps.guarded(planning)
        except AtendeError as error:
            self._fail(error)
            return
        run.task.language = proposal.language
        run.pending = [step.model_copy(update={"round": run.round.number}) for step in proposal.steps]
        run.round.is_planned, run.round.read_foreign_text = True, proposal.read_foreign_text
        run.round.read_files = proposal.read_files
        run.budget.rounds += 1
        run.feasibility.warnings += proposal.warnings
        if not proposal.steps:
            run.feasibility.feasible, run.feasibility.issues = False, proposal.issues
            if not run.end_user:
                run.feasibility.recommendations = [refusal.message for refusal in self._available.refusals.values()]
            self._fail(AtendeError(f"No action can meet the request: {' '.join(proposal.issues)}", code="infeasible"))
        elif too_many := self._count_steps(len(run.pending)):
            self._fail(too_many)
        else:
            run.feasibility.warnings += proposal.issues
            self._note("plan_created", f"{model.name} planned {_names(run.pending)}.", steps=run.pending)

    def _count_steps(self, count: int) -> AtendeError | None:
        self._run.budget.steps += count
        message = f"the run would take more than {MAX_STEPS_BETWEEN_STOPS} steps"
        return AtendeError(message, code="max_steps") if self._run.budget.steps > MAX_STEPS_BETWEEN_STOPS else None

    def _obstacle(self) -> AtendeError | None:
        """Checked whenever a plan is taken up, since much can happen during a pause or a crash."""
        for step in self._run.pending:
            if step.status == "unknown":
                step.error = f"{step.action} was cut off, and may or may not have happened"
                return EffectUnknown(step.error)
            if step.action not in self._available.actions:
                return Unavailable(f"{step.action} is no longer in the catalogue")
            if refusal := self._available.refusals.get(step.action):
                if self._run.channel_id and isinstance(refusal, Forbidden):  # For the model to explain.
                    self._record(step.failed_with(refusal))
                return refusal
        return None

    def _expand_lists(self) -> AtendeError | None:
        """Turn each step that goes through a list into a step for each item, once that list is there."""
        run = self._run
        while step := next((each for each in run.pending if lists_in(each.params)), None):
            if referred_steps(step.params) & {each.step_number for each in run.pending}:
                break
            try:
                items = for_each(step, run.results())
            except AtendeError as error:
                self._record(step.failed_with(error))
                return error
            if too_many := self._count_steps(len(items) - 1):
                return too_many
            at = run.pending.index(step)
            later = moved_down(run.pending[at + 1 :], step.step_number, len(items) - 1)
            run.pending = [*run.pending[:at], *items, *later]
            for item in items:
                if item.status == "skipped":
                    run.finish(item)
        return None

    async def _run_next(self) -> Problem:
        if not self._run.pending:
            return None
        step = self._run.pending[0]
        if step.result:  # It was worked out with the plan, and so was the rest.
            for each in self._run.pending:
                self._tell("step_started", each.model_copy(update={"status": "pending", "result": None}))
                self._record((await self._steps.perform(each)).step)
            return None
        return await (self._run_reads() if self._is_a_read(step) else self._run_alone(step))

    def _is_a_read(self, step: Step) -> bool:
        return self._available.actions[step.action].effect is Effect.READ

    async def _run_reads(self) -> Problem:
        """Run the reads at the head of the plan, each as soon as what it refers to is there."""
        running: dict[int, asyncio.Task[StepOutcome]] = {}
        problems: dict[int, Problem] = {}
        quick_until = time.monotonic() + (0 if self._terms.is_streamed else QUICK_READ_SECONDS)
        try:
            while True:
                startable = [] if problems else ready_reads(self._run.pending, self._available.actions, running)
                if not startable and not running:
                    return problems[min(problems)] if problems else None  # In the plan's order, whichever ended first.
                builds_on_news = startable and len(self._run.finished) > self._run.stored_steps
                if self._has_news and (builds_on_news or time.monotonic() >= quick_until):
                    await self._save()
                for step in startable:
                    self._tell("step_started", step)
                    work = self._steps.perform(step)
                    running[step.step_number] = asyncio.create_task(work)
                patience = quick_until - time.monotonic() if self._has_news else None
                await asyncio.wait(running.values(), timeout=patience, return_when=asyncio.FIRST_COMPLETED)
                for number in [number for number, task in running.items() if task.done()]:
                    outcome = running.pop(number).result()
                    self._record(outcome.step)
                    problems |= {number: outcome.problem} if outcome.problem else {}
        finally:
            for task in running.values():
                task.cancel()

    async def _run_alone(self, step: Step) -> Problem:
        self._tell("step_started", step)
        attempt = 0
        while True:
            attempt += 1
            outcome = await self._steps.perform(step)
            if not outcome.staged:
                self._record(outcome.step)
                return outcome.problem
            if not (refusal := await self._commit_write(outcome)):
                return None
            # When somebody else changed the data between reading and writing, another try sees their change.
            if refusal.code != Conflict.code or attempt == WRITE_ATTEMPTS:
                self._record(step.failed_with(refusal))
                return refusal

    async def _commit_write(self, outcome: StepOutcome) -> AtendeError | None:
        """Commit a write together with its journal entry. If one of its guards refuses, neither happened."""
        run = self._run
        pending, asked, finished, audited = run.pending, run.asked, len(run.finished), len(run.audit)
        unsent, had_news = len(self._unsent), self._has_news
        self._record(outcome.step)
        try:
            await self._save(*outcome.staged)
        except (RunInProgress, Unavailable):
            raise
        except AtendeError as refusal:
            run.pending, run.asked, self._has_news = pending, asked, had_news
            del run.finished[finished:], run.audit[audited:], self._unsent[unsent:]
            return refusal
        return None

    async def _mark_started(self, step: Step) -> None:
        self._run.replace(step)
        self._has_acted = True
        self._audit("effect_started", f"{step.action} is being sent.", step.step_number)
        await self._save()
        self._journal.check_held(self._run)

    def _record(self, step: Step) -> None:
        if step.status == "completed":
            self._run.finish(step)
            self._has_acted |= step.took_effect
            self._note(
                "step_completed", f"{step.action} completed{f': {step.summary}' if step.summary else ''}.", step=step
            )
            return
        self._run.replace(step)
        if step.error:
            self._note("step_failed", f"{step.action} failed: {step.error}", step=step)

    def _conclude(self, problem: Problem) -> None:
        run = self._run
        if isinstance(problem, Pause):
            self._pause(problem)
        elif problem and not self._may_plan_around(problem):
            self._fail(problem)
        elif problem:
            run.next_round("failure")
            self._audit("replanning", "A step failed, so what is missing is planned anew.")
        elif run.pending:
            return
        elif run.has_fixed_plan or run.finished[-1].speech == "answer":
            run.status = "completed"
            self._audit("execution_completed", "The run completed.")
        else:
            run.next_round("results")

    def _may_plan_around(self, error: AtendeError) -> bool:
        run = self._run
        # Another plan cannot help when a service is down: that run is for resuming later.
        is_final = error.code in FINAL_FAILURES and not (run.channel_id and isinstance(error, Forbidden))
        if run.has_fixed_plan or isinstance(error, Unavailable) or is_final:
            return False
        failed = [(step.action, step.params) for step in (*run.finished, *run.pending) if step.status == "failed"]
        return all(failed.count((step.action, step.params)) < MAX_TRIES for step in run.pending if step.error)

    def _pause(self, pause: Pause) -> None:
        run, is_confirmation = self._run, isinstance(pause, NeedsConfirmation)
        asking = " ".join(words(pause.question.question))
        if run.channel_id:
            limit = run.asked == [asking, asking] and "the same question a third time running"
        else:
            is_over = not is_confirmation and run.continuation_depth >= run.max_continuations
            limit = is_over and f"more than {run.max_continuations} questions; reword the request"
        if limit:
            error = AtendeError(f"the run would ask {limit}", code="max_continuations")
            self._record(run.paused_step.failed_with(error))
            self._fail(error)
            return
        run.round.confirmation = shown = pause.confirmation if isinstance(pause, NeedsConfirmation) else None
        for step in run.pending:
            effect = shown.of_step(step.step_number) if shown else None
            step.summary, step.rule = (effect.summary, effect.rule) if effect else (None, step.rule)
        run.status, run.question, run.budget = "interrupted", pause.question, Budget()
        run.asked = [*run.asked[-1:], asking]
        self._audit(
            "execution_interrupted", f"The run paused for {'confirmation' if is_confirmation else 'an answer'}."
        )

    def _fail(self, error: AtendeError) -> None:
        run = self._run
        run.budget.failures += 1
        is_lasting = error.is_lasting or run.budget.failures >= MAX_TRIES
        run.status, run.failure = "failed", Failure(code=error.code, message=error.message, is_lasting=is_lasting)
        self._audit("execution_failed", f"The run failed ({error.code}): {error.message}")

    def _note(self, type: EventType, detail: str, *, step: Step | None = None, steps: Sequence[Step] = ()) -> None:
        self._audit(type, detail, step.step_number if step else None)
        self._has_news = True
        self._tell(type, step, steps)

    def _audit(self, type: str, detail: str, step_number: int | None = None) -> None:
        self._run.log(self._clock(), type, detail, step_number)

    def _tell(self, type: EventType, step: Step | None = None, steps: Sequence[Step] = ()) -> None:
        """An event goes out once all that came before it is in the journal."""
        if not self._terms.emit:
            return
        event = Event(
            type=type,
            intent_id=self._run.id,
            at=timestamp(self._clock()),
            round=next((each.round for each in (step, *steps) if each), self._run.round.number),
            step_number=step.step_number if step else None,
            action=step.action if step else None,
            step=step if self._terms.is_streamed else None,
            steps=tuple(steps) if self._terms.is_streamed else (),
        )
        self._unsent.append(event)
        if not self._has_news:
            self._send()

    def _send(self) -> None:
        while self._terms.emit and self._unsent:
            self._terms.emit(self._unsent.pop(0))

    async def _save(self, *also: Statement) -> None:
        self._run.metrics.total_duration_ms = round((time.monotonic() - self._began) * 1000)
        self._journal.check_held(self._run)
        acting = self._terms.on_acting if self._has_acted else ()
        await self._journal.save(self._run, *also, *self._terms.fence(), *acting)
        self._has_news = False
        self._send()


def _names(steps: list[Step]) -> str:
    return ", ".join(step.action for step in steps)
