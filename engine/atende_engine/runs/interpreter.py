"""Taking a run forward until it completes, pauses or fails. Nothing is reported before it is in the journal."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from atende_engine.actions.action import Effect, EffectUnknown, Pause
from atende_engine.actions.catalogue import Offer
from atende_engine.actions.context import RunContext
from atende_engine.actions.task import Step
from atende_engine.clock import Clock, timestamp
from atende_engine.errors import AtendeError, Conflict, Unavailable
from atende_engine.runs.confirmation import NeedsConfirmation, steps_from_the_world
from atende_engine.runs.journal import Journal, RunInProgress
from atende_engine.runs.planning.planner import propose
from atende_engine.runs.planning.prompter import Prompter
from atende_engine.runs.plans import ready_reads
from atende_engine.runs.results import Event, EventType
from atende_engine.runs.run import FINAL_FAILURES, Failure, Run
from atende_engine.runs.steps import Outcome, Performer
from atende_engine.storage.database import Statement
from atende_engine.storage.leases import Fence
from atende_engine.telemetry.work import Telemetry

MAX_REPLANS = 2
MAX_RUN_STEPS = 100
WRITE_ATTEMPTS = 50

Emit = Callable[[Event], None]
Problem = Pause | AtendeError | None


class Terms(NamedTuple):
    offer: Offer
    cutoff: float
    emit: Emit | None
    telemetry: Telemetry
    on_stopping: Callable[[], Sequence[Statement]]
    """What commits with the run's completion, pause or failure."""
    fence: Fence


class Interpreter:
    """One worker's stretch of one run. Reads run as tasks, but one coroutine at a time changes the run or saves it."""

    def __init__(
        self, run: Run, context: RunContext, terms: Terms, prompter: Prompter, journal: Journal, clock: Clock
    ) -> None:
        self._run = run
        self._context = context
        self._terms = terms
        self._offer = terms.offer
        self._prompter = prompter
        self._journal = journal
        self._clock = clock
        self._unsent: list[tuple[EventType, Step | None, Sequence[Step]]] = []
        self._replans_left = 0 if run.has_fixed_plan else MAX_REPLANS
        self._began = time.monotonic() - run.metrics.total_duration_ms / 1000
        self._performer = Performer(run, context, terms.cutoff, self._mark_started, terms.telemetry)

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
            await self._save()
        while run.status == "running":
            if run.needs_plan:
                await self._plan()
            elif obstacle := self._obstacle():
                self._fail(obstacle)
            else:
                self._conclude(await self._run_next())
            await self._save(*(() if run.status == "running" else self._terms.on_stopping()))

    async def _plan(self) -> None:
        run = self._run
        try:
            proposal = await self._performer.guarded(propose(self._context, self._offer.for_planner(), self._prompter))
        except AtendeError as error:
            self._fail(error)
            return
        run.task.language, run.pending, run.needs_plan = proposal.language, proposal.steps, False
        run.plan_starts_at = len(run.finished) + 1
        run.plan_is_suspect = proposal.is_suspect
        run.from_the_world = steps_from_the_world(proposal.steps, self._offer.actions, run.from_the_world)
        run.feasibility.warnings += proposal.warnings
        if not proposal.steps:
            run.feasibility.feasible, run.feasibility.issues = False, proposal.issues
            if not run.end_user:
                run.feasibility.recommendations = [refusal.message for refusal in self._offer.refusals.values()]
            self._fail(AtendeError(f"No action can meet the request: {' '.join(proposal.issues)}", code="infeasible"))
        elif len(run.finished) + len(run.pending) > MAX_RUN_STEPS:
            self._fail(AtendeError(f"the run would take more than {MAX_RUN_STEPS} steps", code="max_steps"))
        else:
            run.feasibility.warnings += proposal.issues
            self._note("plan_created", f"{self._context.model.name} planned {_names(run.pending)}.", steps=run.pending)

    def _obstacle(self) -> AtendeError | None:
        """Checked whenever a plan is taken up, since much can happen during a pause or a crash."""
        for step in self._run.pending:
            if step.status == "unknown":
                step.error = f"{step.action} was cut off, and may or may not have happened"
                return EffectUnknown(step.error)
            if step.action not in self._offer.actions:
                return Unavailable(f"{step.action} is no longer in the catalogue")
            if refusal := self._offer.refusals.get(step.action):
                return refusal
        return None

    async def _run_next(self) -> Problem:
        if not self._run.pending:
            return None
        step = self._run.pending[0]
        if self._offer.actions[step.action].effect is Effect.READ:
            return await self._run_reads()
        return await self._run_alone(step)

    async def _run_reads(self) -> Problem:
        """Run the reads at the head of the plan, each as soon as what it refers to is there."""
        running: dict[int, asyncio.Task[Outcome]] = {}
        problem: Problem = None
        try:
            while True:
                startable = [] if problem else ready_reads(self._run.pending, self._offer.actions, running)
                if not startable and not running:
                    return problem
                if self._unsent:
                    await self._save()
                for step in startable:
                    self._emit("step_started", step)
                    work = self._performer.perform(step, self._offer.actions[step.action])
                    running[step.step_number] = asyncio.create_task(work)
                await asyncio.wait(running.values(), return_when=asyncio.FIRST_COMPLETED)
                for number in [number for number, task in running.items() if task.done()]:
                    outcome = running.pop(number).result()
                    self._record(outcome.step)
                    problem = problem or outcome.problem
        finally:
            for task in running.values():
                task.cancel()

    async def _run_alone(self, step: Step) -> Problem:
        self._emit("step_started", step)
        attempt = 0
        while True:
            attempt += 1
            outcome = await self._performer.perform(step, self._offer.actions[step.action])
            if not outcome.staged:
                self._record(outcome.step)
                return outcome.problem
            if not (refusal := await self._commit_write(outcome)):
                return None
            # When somebody else changed the data between reading and writing, another try sees their change.
            if refusal.code != Conflict.code or attempt == WRITE_ATTEMPTS:
                self._record(step.model_copy(update={"status": "failed", "error": refusal.message}))
                return refusal

    async def _commit_write(self, outcome: Outcome) -> AtendeError | None:
        """Commit a write together with its journal entry. If one of its guards refuses, neither happened."""
        run = self._run
        pending, finished, audited = run.pending, len(run.finished), len(run.audit)
        self._record(outcome.step)
        try:
            await self._save(*outcome.staged)
        except (RunInProgress, Unavailable):
            raise
        except AtendeError as refusal:
            run.pending = pending
            del run.finished[finished:], run.audit[audited:], self._unsent[:]
            return refusal
        return None

    async def _mark_started(self, step: Step) -> None:
        self._run.replace(step)
        self._audit("effect_started", f"{step.action} is being sent.", step.step_number)
        await self._save()
        self._journal.check_held(self._run)

    def _record(self, step: Step) -> None:
        if step.status == "completed":
            self._run.finish(step)
            self._note(
                "step_completed", f"{step.action} completed{f': {step.summary}' if step.summary else ''}.", step=step
            )
            return
        self._run.replace(step)
        if step.error:
            self._note("step_failed", f"{step.action} failed: {step.error}", step=step)

    def _conclude(self, problem: Problem) -> None:
        if isinstance(problem, Pause):
            self._pause(problem)
        elif problem:
            self._replan_or_fail(problem)
        elif not self._run.pending:
            self._run.status = "completed"
            self._audit("execution_completed", "The run completed.")

    def _pause(self, pause: Pause) -> None:
        run = self._run
        run.confirmation = pause.confirmation if isinstance(pause, NeedsConfirmation) else None
        if run.confirmation or run.continuation_depth < run.max_continuations:
            run.status, run.question = "interrupted", pause.question
            self._audit(
                "execution_interrupted", f"The run paused for {'confirmation' if run.confirmation else 'an answer'}."
            )
            return
        message = f"the run would ask more than {run.max_continuations} questions; reword the request"
        self._record(run.paused_step.model_copy(update={"status": "failed", "error": message}))
        self._fail(AtendeError(message, code="max_continuations"))

    def _replan_or_fail(self, error: AtendeError) -> None:
        # Another plan cannot help when a service is down: that run is for resuming later.
        if not self._replans_left or isinstance(error, Unavailable) or error.code in FINAL_FAILURES:
            self._fail(error)
            return
        self._replans_left -= 1
        self._run.drop_plan()
        self._audit("replanning", "A step failed, so what is missing is planned anew.")

    def _fail(self, error: AtendeError) -> None:
        self._run.status, self._run.failure = "failed", Failure(code=error.code, message=error.message)
        self._audit("execution_failed", f"The run failed ({error.code}): {error.message}")

    def _note(self, type: EventType, detail: str, *, step: Step | None = None, steps: Sequence[Step] = ()) -> None:
        self._audit(type, detail, step.step_number if step else None)
        self._unsent.append((type, step, steps))

    def _audit(self, type: str, detail: str, step_number: int | None = None) -> None:
        self._run.log(self._clock(), type, detail, step_number)

    def _emit(self, type: EventType, step: Step | None = None, steps: Sequence[Step] = ()) -> None:
        if not (emit := self._terms.emit):
            return
        number, action = (step.step_number, step.action) if step else (None, None)
        at = timestamp(self._clock())
        emit(Event(type=type, intent_id=self._run.id, at=at, step_number=number, action=action, step=step, steps=steps))

    async def _save(self, *also: Statement) -> None:
        self._run.metrics.total_duration_ms = round((time.monotonic() - self._began) * 1000)
        self._journal.check_held(self._run)
        await self._journal.save(self._run, *also, *self._terms.fence())
        for event in self._unsent:
            self._emit(*event)
        self._unsent.clear()


def _names(steps: list[Step]) -> str:
    return ", ".join(step.action for step in steps)
