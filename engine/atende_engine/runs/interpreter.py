"""Taking a run forward until it completes, pauses or fails. Nothing is reported before it is in the journal."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import structlog
from pydantic import ValidationError

from atende_engine.actions.action import Pause, Question
from atende_engine.actions.catalogue import Offer
from atende_engine.actions.context import RunContext, Step
from atende_engine.clock import Clock, timestamp
from atende_engine.errors import AtendeError, Invalid, Unavailable
from atende_engine.runs.journal import Journal
from atende_engine.runs.planner import propose
from atende_engine.runs.plans import ready
from atende_engine.runs.references import resolve
from atende_engine.runs.results import AuditEntry, Event, EventType
from atende_engine.runs.run import FINAL_FAILURES, Failure, Run

MAX_SECONDS = 20 * 60
MAX_REPLANS = 2
MAX_RUN_STEPS = 100

T = TypeVar("T")
Emit = Callable[[Event], None]

log = structlog.get_logger()


class Interpreter:
    """One worker's stretch of one run. Steps run as tasks, but only `go` changes the run or saves it."""

    def __init__(self, run: Run, context: RunContext, offer: Offer, journal: Journal, clock: Clock, emit: Emit) -> None:
        self._run = run
        self._context = context
        self._offer = offer
        self._journal = journal
        self._clock = clock
        self._emit = emit
        self._unsent: list[Event] = []
        self._replans_left = 0 if run.has_fixed_plan else MAX_REPLANS
        self._began = time.monotonic() - run.metrics.total_duration_ms / 1000
        self._deadline = asyncio.get_running_loop().time() + MAX_SECONDS

    async def go(self) -> None:
        run = self._run
        if run.has_fixed_plan and not any(entry.type == "plan_created" for entry in run.audit):
            self._note("plan_created", f"The caller gave the plan: {_names(run.pending)}.", steps=run.pending)
            await self._save()
        while run.status == "running":
            if run.needs_plan:
                await self._plan()
            elif refusal := self._refusal():
                self._fail(refusal)
            else:
                await self._run_steps()
            await self._save()

    async def _plan(self) -> None:
        run = self._run
        try:
            proposal = await self._guarded(propose(self._context, self._offer))
        except AtendeError as error:
            self._fail(error)
            return
        run.task.language, run.pending, run.needs_plan = proposal.language, proposal.steps, False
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

    def _refusal(self) -> AtendeError | None:
        """Checked whenever a plan is taken up, since what is allowed can change during a pause."""
        for step in self._run.pending:
            if step.action not in self._offer.actions:
                return Unavailable(f"{step.action} is no longer in the catalogue")
            if refusal := self._offer.refusals.get(step.action):
                return refusal
        return None

    async def _run_steps(self) -> None:
        run = self._run
        running: dict[int, asyncio.Task[tuple[Step, Pause | AtendeError | None]]] = {}
        stop: Pause | AtendeError | None = None
        try:
            while run.pending:
                for step in [] if stop else list(ready(run.pending, self._offer.actions, running)):
                    self._emit(self._event("step_started", step=step))
                    running[step.step_number] = asyncio.create_task(self._perform(step))
                await asyncio.wait(running.values(), return_when=asyncio.FIRST_COMPLETED)
                for number in [number for number, task in running.items() if task.done()]:
                    step, problem = running.pop(number).result()
                    self._record(step)
                    stop = stop or problem
                if not running and (stop or not run.pending):
                    break
                await self._save()
        finally:
            for task in running.values():
                task.cancel()
        if isinstance(stop, Pause):
            self._pause(stop.question)
        elif stop:
            self._replan_or_fail(stop)
        else:
            run.status = "completed"
            self._audit("execution_completed", "The run completed.")

    async def _perform(self, step: Step) -> tuple[Step, Pause | AtendeError | None]:
        """The step as it ended, and what kept it from completing."""
        began = time.monotonic()
        ending: dict[str, Any]
        problem: Pause | AtendeError | None = None
        try:
            ending = await self._guarded(self._call(step))
        except Pause as pause:
            ending, problem = {"status": "interrupted"}, pause
        except AtendeError as error:
            ending, problem = {"status": "failed", "error": error.message}, error
        return step.model_copy(update={**ending, "duration_ms": round((time.monotonic() - began) * 1000)}), problem

    async def _call(self, step: Step) -> dict[str, Any]:
        action = self._offer.actions[step.action]
        params = resolve(step.params, self._run.results())
        try:
            valid = action.params.model_validate(params)
        except ValidationError as error:
            raise Invalid.from_validation(error, "params") from None
        result = await action.perform(valid, self._context)
        return {"status": "completed", "params": params, "result": result.model_dump(mode="json", by_alias=True)}

    async def _guarded(self, work: Awaitable[T]) -> T:
        """Hold work to the run's deadline, and keep a bug's text, which may hold anything, from the caller."""
        deadline = asyncio.timeout_at(self._deadline)
        try:
            async with deadline:
                return await work
        except (AtendeError, Pause):
            raise
        except Exception as error:
            if deadline.expired():
                raise Unavailable("the run took too long", code="timeout") from None
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("run.bug", run=self._run.id, error=type(error).__name__, where=where)
            raise AtendeError("an internal error stopped the run; the server's log has it") from None

    def _record(self, step: Step) -> None:
        run = self._run
        if step.status == "completed":
            run.finish(step)
            self._note("step_completed", f"{step.action} completed.", step=step)
            return
        run.pending = [step if other.step_number == step.step_number else other for other in run.pending]
        if step.status == "failed":
            self._note("step_failed", f"{step.action} failed: {step.error}", step=step)

    def _pause(self, question: Question) -> None:
        run = self._run
        if len(run.task.exchanges) < run.max_continuations:
            run.status, run.question = "interrupted", question
            self._audit("execution_interrupted", "The run paused to ask a question.")
            return
        message = f"the run would ask more than {run.max_continuations} questions; reword the request"
        self._record(run.pending[0].model_copy(update={"status": "failed", "error": message}))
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

    def _note(self, type: EventType, detail: str, *, step: Step | None = None, steps: list[Step] | None = None) -> None:
        self._audit(type, detail, step.step_number if step else None)
        self._unsent.append(self._event(type, step=step, steps=steps))

    def _audit(self, type: str, detail: str, step_number: int | None = None) -> None:
        at = timestamp(self._clock())
        self._run.audit.append(AuditEntry(at=at, type=type, detail=detail, step_number=step_number))

    def _event(self, type: EventType, *, step: Step | None = None, steps: list[Step] | None = None) -> Event:
        number, action = (step.step_number, step.action) if step else (None, None)
        at = timestamp(self._clock())
        return Event(
            type=type, intent_id=self._run.id, at=at, step_number=number, action=action, step=step, steps=steps or ()
        )

    async def _save(self) -> None:
        self._run.metrics.total_duration_ms = round((time.monotonic() - self._began) * 1000)
        await self._journal.save(self._run)
        for event in self._unsent:
            self._emit(event)
        self._unsent.clear()


def _names(steps: list[Step]) -> str:
    return ", ".join(step.action for step in steps)
