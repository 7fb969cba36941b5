"""Taking runs in hand on this server: their tasks, their leases, and each stretch of work on one."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import structlog

from atende_engine.actions.catalogue import Catalogue
from atende_engine.actions.context import RunContext, Services
from atende_engine.conversations.conversations import Conversation
from atende_engine.errors import AtendeError, RateLimited, Unavailable
from atende_engine.runs.examples import ExampleFinder
from atende_engine.runs.interpreter import Emit, Interpreter, Terms
from atende_engine.runs.journal import LEASE, Journal, RunInProgress
from atende_engine.runs.metering import MeteredModel
from atende_engine.runs.run import Failure, Run
from atende_engine.runs.transcript import Transcript
from atende_engine.storage.database import Statement
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.model_pool import ModelPool

MAX_SECONDS = 20 * 60
WAIT_POLL_SECONDS = 0.1

T = TypeVar("T")

log = structlog.get_logger()


@dataclass(frozen=True)
class Stretch:
    """One go at a run, until it next stops."""

    customer: Customer
    conversation: Conversation | None = None
    """The run's, if the caller has already read it."""
    emit: Emit | None = None
    cutoff: float | None = None
    """When work must stop, by the event loop's clock."""


class Worker:
    def __init__(
        self,
        journal: Journal,
        catalogue: Catalogue,
        services: Services,
        models: ModelPool,
        finder: ExampleFinder,
        most_in_progress: int,
    ) -> None:
        self.journal = journal
        self._catalogue = catalogue
        self._services = services
        self._models = models
        self._finder = finder
        self._most_in_progress = most_in_progress
        self._in_progress: Counter[str] = Counter()
        self._calls: set[asyncio.Task[Any]] = set()
        self._working_on: set[str] = set()

    async def work(self) -> None:
        """Renew the leases of the runs in hand until cancelled, and then stop them, to be taken up later."""
        try:
            while True:
                await asyncio.sleep(LEASE.total_seconds() / 3)
                try:
                    if self._working_on:
                        await self.journal.renew(self._working_on)
                except AtendeError as error:
                    log.error("leases.unrenewed", cause=error.message)
        finally:
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)

    def detach(self, customer: Customer, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Give work a task of its own, so that a caller who disconnects does not cancel it."""
        if self._in_progress[customer.id] >= self._most_in_progress:
            work.close()
            raise RateLimited(f"a customer may have {self._most_in_progress} runs in progress")

        def forget(call: asyncio.Task[T]) -> None:
            self._calls.discard(call)
            self._in_progress[customer.id] -= 1
            if not call.cancelled():
                call.exception()  # Counts as seen, in case the caller has left.

        call = asyncio.create_task(work)
        self._calls.add(call)
        self._in_progress[customer.id] += 1
        call.add_done_callback(forget)
        return call

    def is_taken(self, run: Run) -> bool:
        return run.status == "running" and (run.id in self._working_on or self.journal.is_leased(run))

    async def start(self, run: Run, stretch: Stretch, *along: Statement) -> Run:
        """`along` commits with the run's creation, so that a repeated request adds none of it again."""
        await self.journal.create(run, *along)
        return await self._interpret(run, stretch)

    async def take_up(self, run: Run, stretch: Stretch, *along: Statement) -> Run:
        reason = {"interrupted": "its question was answered", "failed": "a failure", "running": "a crash"}[run.status]
        run.log(self._services.clock(), "resumed", f"Resumed after {reason}.")
        run.reopen()
        await self.journal.save(run, *along)
        return await self._interpret(run, stretch)

    async def rejoin(self, run_id: str, stretch: Stretch) -> Run:
        """Wait for the run and share its ending; if it had already stopped, go on with it."""
        waited = False
        while True:
            run = await self.journal.load(stretch.customer.id, run_id)
            if not self.is_taken(run):
                if not run.can_go_on or (waited and run.status == "failed"):
                    return run
                with suppress(RunInProgress):
                    return await self.take_up(run, stretch)
            waited = True
            await asyncio.sleep(WAIT_POLL_SECONDS)

    async def transcript(self, run: Run, conversation: Conversation | None = None) -> Transcript:
        conversations = self._services.conversations
        if run.conversation_id and not conversation:
            conversation = await conversations.get(run.customer_id, run.conversation_id)
        return Transcript(conversations, conversation, run)

    async def _interpret(self, run: Run, stretch: Stretch) -> Run:
        self._working_on.add(run.id)
        try:
            await (await self._interpreter(run, stretch)).go()
        except Unavailable as error:  # It could not be saved, so tell only of what had been.
            run = await self.journal.load(run.customer_id, run.id)
            run.status, run.failure = "failed", Failure(code=error.code, message=error.message)
        finally:
            self._working_on.discard(run.id)
        return run

    async def _interpreter(self, run: Run, stretch: Stretch) -> Interpreter:
        audience = Audience(stretch.customer, run.end_user, run.channel_id)
        transcript = await self.transcript(run, stretch.conversation)
        model = MeteredModel(self._models.get(run.customer_id, run.model_choice or stretch.customer.model), run.metrics)
        context = RunContext(
            self._services,
            run_id=run.id,
            audience=audience,
            conversation=transcript.conversation,
            task=run.task,
            finished=run.finished,
            model=model,
            spend=model.spend,
            may_ask=not run.has_fixed_plan,
        )
        terms = Terms(
            offer=await self._catalogue.offer(audience, run.allowed_actions),
            cutoff=stretch.cutoff or asyncio.get_running_loop().time() + MAX_SECONDS,
            emit=stretch.emit,
            on_stopping=transcript.of_ending,
        )
        return Interpreter(run, context, terms, self._finder, self.journal, self._services.clock)
