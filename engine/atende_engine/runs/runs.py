"""The one way in to runs: the API, turns and recovery all start, continue and end them here."""

import asyncio
import re
from collections.abc import Coroutine, Hashable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Unavailable
from atende_engine.core.language import Language, language_of
from atende_engine.core.types import Json
from atende_engine.models.chat import ChatModel
from atende_engine.models.choice import ModelChoice
from atende_engine.runs.journal import Journal, NoSuchRun, RunInProgress
from atende_engine.runs.requests import MAX_CONTINUATIONS, ContinuationInput
from atende_engine.runs.run import CANCELLED, CRASHED, Failure, Run
from atende_engine.runs.task import Step, Task, Waiting
from atende_engine.runs.worker import Attempt, Worker
from atende_engine.storage.database import Statement
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer

WAIT_POLL_SECONDS = 0.1

T = TypeVar("T")


class AgentTerms(NamedTuple):
    """What an agent brings to its runs."""

    id: str
    version: int | None
    instructions: str
    variables: Json
    model: ModelChoice | None
    actions: list[str] | None
    is_supervised: bool
    waiting: Waiting

    def apply(self, run: Run) -> None:
        run.agent_id, run.agent_version = self.id, self.version
        run.model_choice, run.allowed_actions, run.is_supervised = self.model, self.actions, self.is_supervised
        run.task.agent_instructions, run.task.waiting = self.instructions, self.waiting
        run.task.variables |= self.variables


class Runs:
    def __init__(self, worker: Worker, journal: Journal, clock: Clock) -> None:
        self._worker = worker
        self._journal = journal
        self._clock = clock

    def detach(self, customer: Customer, work: Coroutine[Any, Any, T], end_user: Hashable = None) -> asyncio.Task[T]:
        return self._worker.detach(customer, work, end_user)

    def model_of(self, run: Run, customer: Customer) -> ChatModel:
        return self._worker.model_of(run, customer)

    async def load(self, customer_id: str, id: str) -> Run:
        return await self._journal.load(customer_id, id)

    def new(
        self,
        audience: Audience,
        conversation: Conversation | None,
        instructions: str | None,
        *,
        plan: Sequence[Step] = (),
        max_continuations: int = MAX_CONTINUATIONS,
        language: Language | None = None,
        agent: AgentTerms | None = None,
        released_at: str = "",
    ) -> Run:
        """It is stored when it starts."""
        fields = {
            "end_user": audience.end_user,
            "channel_id": audience.channel_id,
            "conversation_id": conversation.id if conversation else None,
            "task": Task(instructions=instructions, released_at=released_at),
            "default_language": language or language_of(audience.customer.locale),
            "max_continuations": max_continuations,
            "has_fixed_plan": bool(plan),
            "pending": plan,
        }
        run = self._journal.new(audience.customer.id, fields)
        if agent:
            agent.apply(run)
        return run

    async def reply(
        self,
        run: Run,
        text: str,
        audience: Audience,
        agent: AgentTerms,
        attempt: Attempt,
        *along: Statement,
        at: datetime,
        may_confirm: bool,
    ) -> Run:
        """Answer the question of a channel's run. It goes on with its agent and its person as they are now."""
        agent.apply(run)
        run.end_user = audience.end_user
        run.take_answer(ContinuationInput(user_response=text), at, may_confirm=may_confirm)
        if run.awaits_operator and run.round.confirmation:  # Only an operator's yes counts now.
            run.round.confirmation.is_given, run.asked = False, []
        profile = self.model_of(run, audience.customer).profile
        if profile.follows_a_new_subject and _leaves_a_question(run.task):
            run.answer_the_rest(profile.rounds)
        return await self.resume(run, attempt, *along)

    async def approve(self, run_id: str, pause_id: str | None, attempt: Attempt) -> Run:
        """Give an operator's yes to the effects that wait at that pause, unless the run is already past it."""
        run = await self.load(attempt.customer.id, run_id)
        if not (run.round.confirmation and run.pause_id == pause_id):
            return await self.rejoin(run_id, attempt)
        run.round.confirmation.is_given = run.round.confirmation.is_approved = True
        return await self.resume(run, attempt)

    async def start(self, run: Run, attempt: Attempt, *along: Statement) -> Run:
        """`along` commits with the run's creation, so that a repeated request adds none of it again."""
        await self._journal.create(run, *along, *attempt.fence())
        return await self._interpret(run, attempt)

    async def resume(self, run: Run, attempt: Attempt, *along: Statement) -> Run:
        reason = {"interrupted": "its question was answered", "failed": "a failure", "running": "a crash"}[run.status]
        run.log(self._clock(), "resumed", f"Resumed after {reason}.")
        run.reopen()
        await self._journal.save(run, *along, *attempt.fence())
        return await self._interpret(run, attempt)

    async def rejoin(self, run_id: str, attempt: Attempt, *, waited: bool = False) -> Run:
        """Wait for the run and share its ending; if it had already stopped, go on with it."""
        while True:
            run = await self._journal.load(attempt.customer.id, run_id)
            if not self._worker.is_taken(run):
                if not run.can_go_on or (waited and run.failure not in (None, CRASHED)):
                    return run
                with suppress(RunInProgress):
                    return await self.resume(run, attempt)
            waited = True
            await asyncio.sleep(WAIT_POLL_SECONDS)

    async def fail(self, run: Run, failure: Failure) -> None:
        """End a run as it was loaded. Whoever is working on it can commit nothing after this."""
        self._mark_failed(run, failure)
        await self._journal.save(run, *(await self._worker.transcript(run)).of_ending())

    async def ending(self, customer_id: str, run_id: str | None, pause_id: str | None, why: Failure) -> list[Statement]:
        """What ends a channel's run if it still waits at that pause, to commit with whatever makes it pointless."""
        with suppress(NoSuchRun):
            if run_id and pause_id and (run := await self._journal.load(customer_id, run_id)).pause_id == pause_id:
                self._mark_failed(run, why)
                return [self._journal.saving_paused(run)]
        return []

    async def pausing_again(self, paused: str) -> tuple[str | None, list[Statement]]:
        """Takes a run that has had no effect since back to an earlier pause, given as JSON. With the pause's new id."""
        earlier = Run.model_validate_json(paused)
        now = await self._journal.load(earlier.customer_id, earlier.id)
        if not now.end_user:  # It has been erased.
            raise NoSuchRun
        now.log(self._clock(), "execution_interrupted", "A newer message came, so the run went back to its question.")
        run, statements = self._journal.going_back(earlier, now)
        return run.pause_id, statements

    def _mark_failed(self, run: Run, failure: Failure) -> None:
        run.status, run.failure, run.question = "failed", failure, None
        run.log(self._clock(), "execution_failed", f"The run failed ({failure.code}): {failure.message}")

    async def cancel(self, customer_id: str, run_id: str, why: Failure = CANCELLED) -> Run:
        """A run that has ended for good stays as it is."""
        while True:
            run = await self._journal.load(customer_id, run_id)
            if not (run.can_go_on or run.question):
                return run
            with suppress(RunInProgress):  # It moved on meanwhile.
                await self.fail(run, why)
                self._worker.stop(run_id)
                return run

    async def _interpret(self, run: Run, attempt: Attempt) -> Run:
        """If the run is cancelled or taken from this worker, what is stored of it is the truth."""
        try:
            await self._worker.interpret(run, attempt)
        except (RunInProgress, TimeoutError):
            pass
        except Unavailable as error:
            # The commit may have landed, so nothing is tried again from memory. If this fails too, the caller gets
            # the error and not a failed run, since the run will be taken over.
            stored = await self._journal.load(run.customer_id, run.id)
            if stored.status == "running" and (not self._journal.is_shared or self._journal.is_leased(run)):
                with suppress(RunInProgress):
                    await self.fail(stored, Failure(code=error.code, message=error.message))
        else:
            return run
        return await self.rejoin(run.id, attempt, waited=True)


def _leaves_a_question(task: Task) -> bool:
    """Whether a no has just turned down the request in a message such as "Quanto é o banho? Marca pra amanhã"."""
    if not (task.exchanges and task.exchanges[-1].is_declined):
        return False
    said = task.own_messages[-2][0]
    return "?" in said and len([part for part in re.split(r"[.!?\n]", said) if len(part.split()) > 1]) > 1
