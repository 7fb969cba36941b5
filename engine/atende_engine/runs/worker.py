"""The runs that this server is working on: their tasks, their leases, and each attempt at one."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Hashable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from atende_engine.actions.builtin import withdrawals
from atende_engine.actions.catalogue import Catalogue
from atende_engine.actions.context import RunContext, Services
from atende_engine.conversations.conversations import Conversation
from atende_engine.core.errors import AtendeError, Unavailable
from atende_engine.models.chat import ChatModel, MeteredModel, ModelError, Spend
from atende_engine.planning.planners import Planners
from atende_engine.records.view import RecordsView
from atende_engine.rules.rules import Rules
from atende_engine.runs.interpreter import Emit, Interpreter, Terms
from atende_engine.runs.journal import Journal
from atende_engine.runs.results import RunMetrics
from atende_engine.runs.run import Budget, Run
from atende_engine.runs.transcript import Transcript
from atende_engine.storage.database import Statement
from atende_engine.storage.leases import Fence, cut_off, unfenced
from atende_engine.telemetry.work import Telemetry
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.limits import Capacity
from atende_engine.tenancy.model_pool import ModelPool
from atende_engine.tenancy.usage import BudgetExceeded

MAX_SECONDS = 20 * 60
MAX_MODEL_CALLS = 60
WATCH_SECONDS = 1
RELEASE_SECONDS = 3

T = TypeVar("T")


@dataclass(frozen=True)
class Attempt:
    """One go at a run, until it next stops."""

    customer: Customer
    conversation: Conversation | None = None
    """The run's, if the caller has already read it."""
    emit: Emit | None = None
    cutoff: float | None = None
    """When work must stop, by the event loop's clock."""
    fence: Fence = unfenced
    """Its turn's, for each of its commits."""
    on_acting: Sequence[Statement] = ()
    """Follows the fence in the commit that makes or begins an effect, and in each later one."""
    is_streamed: bool = False
    """Whether `emit` tells somebody at once, and with each event's steps."""


class _InHand(NamedTuple):
    run: Run
    block: asyncio.Timeout


class Worker:
    def __init__(
        self,
        journal: Journal,
        catalogue: Catalogue,
        rules: Rules,
        services: Services,
        models: ModelPool,
        planners: Planners,
        capacity: Capacity,
        telemetry: Telemetry,
    ) -> None:
        self._journal = journal
        self._catalogue = catalogue
        self._rules = rules
        self._services = services
        self._models = models
        self._planners = planners
        self._capacity = capacity
        self._telemetry = telemetry
        self._calls: set[asyncio.Task[Any]] = set()
        self._working_on: dict[str, _InHand] = {}
        self.is_draining = False

    async def work(self) -> None:
        """Look after the runs in hand until cancelled, and then stop them and let them go, to be taken up later."""
        chores = [self._journal.leases.keep(self._renew)]
        if self._journal.is_shared:
            chores.append(self._journal.leases.keep(self._stop_those_ended_elsewhere, WATCH_SECONDS))
        try:
            await asyncio.gather(*chores)
        finally:
            unfinished = [in_hand.run for in_hand in self._working_on.values()]
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)
            if unfinished:
                with suppress(Unavailable, TimeoutError):  # Then their leases lapse.
                    await asyncio.wait_for(self._journal.release(unfinished), RELEASE_SECONDS)

    async def drain(self) -> None:
        """Wait for the work in hand, whether or not its callers still do."""
        self.is_draining = True
        while self._calls:
            await asyncio.wait(self._calls)

    async def _renew(self) -> None:
        await self._journal.renew([in_hand.run for in_hand in self._working_on.values()])

    async def _stop_those_ended_elsewhere(self) -> None:
        if not (before := dict(self._working_on)):
            return
        for id in before.keys() - await self._journal.running():
            if self._working_on.get(id) is before[id] and before[id].run.status == "running":
                cut_off(before[id].block)

    def detach(self, customer: Customer, work: Coroutine[Any, Any, T], end_user: Hashable = None) -> asyncio.Task[T]:
        """Give work a task of its own, so that a caller who disconnects does not cancel it."""
        try:
            self._capacity.take(customer.id, end_user)
        except AtendeError:
            work.close()
            raise

        def forget(call: asyncio.Task[T]) -> None:
            self._calls.discard(call)
            self._capacity.give_back(customer.id, end_user)
            if not call.cancelled():
                call.exception()  # Counts as seen, in case the caller has left.

        call = asyncio.create_task(work)
        self._calls.add(call)
        call.add_done_callback(forget)
        return call

    def stop(self, run_id: str) -> None:
        if in_hand := self._working_on.get(run_id):
            cut_off(in_hand.block)

    def is_taken(self, run: Run) -> bool:
        return run.status == "running" and (run.id in self._working_on or self._journal.is_leased(run))

    def model_of(self, run: Run, customer: Customer) -> ChatModel:
        model = self._models.get(customer, run.model_choice or customer.model)
        return MeteredModel(model, partial(_model_call, run.metrics, run.budget))

    async def transcript(self, run: Run, conversation: Conversation | None = None) -> Transcript:
        conversations = self._services.conversations
        if run.conversation_id and not conversation:
            conversation = await conversations.get(run.customer_id, run.conversation_id)
        return Transcript(conversations, conversation, run)

    async def interpret(self, run: Run, attempt: Attempt) -> None:
        async with asyncio.timeout(None) as block:
            self._working_on[run.id] = in_hand = _InHand(run, block)
            try:
                await (await self._interpreter(run, attempt)).go()
            finally:
                if self._working_on.get(run.id) is in_hand:
                    del self._working_on[run.id]

    async def _interpreter(self, run: Run, attempt: Attempt) -> Interpreter:
        audience = Audience(attempt.customer, run.end_user, run.channel_id)
        transcript = await self.transcript(run, attempt.conversation)
        model = self.model_of(run, attempt.customer)
        extra = withdrawals.offered(run.task.waiting, [*run.finished, *run.pending])
        available = await self._catalogue.offer(audience, run.allowed_actions, extra)
        rules = partial(self._rules.all, run.customer_id)
        planner = self._planners.new(model.profile, available, await rules())
        context = RunContext(
            self._services,
            run_id=run.id,
            audience=audience,
            conversation=transcript.conversation,
            task=run.task,
            finished=run.finished,
            model=model,
            spend=run.metrics.add_call,
            may_ask=not run.has_fixed_plan,
            write_answer=planner.answer,
            lead_id=await RecordsView(self._services.records, audience).lead_id() if run.conversation_id else None,
        )
        terms = Terms(
            available=available,
            rules=rules,
            cutoff=attempt.cutoff or asyncio.get_running_loop().time() + MAX_SECONDS,
            emit=attempt.emit,
            is_streamed=attempt.is_streamed,
            telemetry=self._telemetry,
            on_stopping=transcript.of_ending,
            fence=attempt.fence,
            on_acting=attempt.on_acting,
        )
        return Interpreter(run, context, terms, planner, self._journal, self._services.clock)


@asynccontextmanager
async def _model_call(metrics: RunMetrics, budget: Budget) -> AsyncIterator[Spend]:
    if budget.model_calls >= MAX_MODEL_CALLS:
        raise ModelError(f"the run made {MAX_MODEL_CALLS} model calls without finishing", code="max_model_calls")
    metrics.total_llm_calls += 1
    try:
        yield metrics.add_usage
    except BudgetExceeded:
        metrics.total_llm_calls -= 1
        raise
    except ModelError as error:
        if error.usage:
            metrics.add_usage(error.usage)
        raise
    budget.model_calls += 1
