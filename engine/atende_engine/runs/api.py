"""Runs as the API serves them: checking a request, answering a repeated one, and reading or cancelling a run."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace

from atende_engine.actions.catalogue import Catalogue
from atende_engine.conversations.conversations import Conversations
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict, Invalid
from atende_engine.planning.plans import checked
from atende_engine.runs.graph import RunGraph, nodes_of
from atende_engine.runs.journal import Journal, NoSuchRun, RunInProgress
from atende_engine.runs.requests import RunRequest
from atende_engine.runs.results import Event, EventType, RunReply, RunStatus, RunSummary
from atende_engine.runs.run import CRASHED, Run
from atende_engine.runs.runs import Runs
from atende_engine.runs.worker import Attempt, Worker
from atende_engine.storage.database import Statement
from atende_engine.storage.tables import Page, Paging
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.usage import BudgetExceeded, Spending

ENDINGS: dict[RunStatus, EventType] = {
    "completed": "execution_completed",
    "interrupted": "execution_interrupted",
    "failed": "execution_failed",
}


class RunApi:
    def __init__(
        self,
        runs: Runs,
        worker: Worker,
        journal: Journal,
        clock: Clock,
        catalogue: Catalogue,
        conversations: Conversations,
        spending: Spending,
    ) -> None:
        self._runs = runs
        self._worker = worker
        self._journal = journal
        self._clock = clock
        self._catalogue = catalogue
        self._conversations = conversations
        self._spending = spending

    async def run(self, customer: Customer, request: RunRequest) -> RunReply:
        events: list[Event] = []
        serving = self._serve(request, Attempt(customer, emit=events.append))
        run = await asyncio.shield(self._runs.detach(customer, serving, _end_user(request)))
        return RunReply(result=run.result(), events=[*events, self._ending(run)])

    async def stream(self, customer: Customer, request: RunRequest) -> AsyncIterator[Event]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        serving = self._serve(request, Attempt(customer, emit=events.put_nowait, is_streamed=True))
        call = self._runs.detach(customer, serving, _end_user(request))
        call.add_done_callback(lambda _: events.put_nowait(None))
        while event := await events.get():
            yield event
        run = call.result()
        yield self._ending(run).model_copy(update={"result": run.result()})

    async def get(self, customer_id: str, id: str) -> RunSummary:
        run = await self._journal.load(customer_id, id)
        return self._summary(run).model_copy(update={"result": run.result()})

    async def graph(self, customer: Customer, id: str) -> RunGraph:
        actions = (await self._catalogue.offer(Audience(customer))).actions
        run = await self._journal.load(customer.id, id)
        summary = self._summary(run)
        return RunGraph(run=summary, nodes=nodes_of(run, actions), error=run.failure and run.failure.message)

    async def cancel(self, customer_id: str, id: str) -> RunSummary:
        run = await self._runs.cancel(customer_id, id)
        if run.status == "completed":
            raise Conflict("the run has already completed", code="already_completed")
        return self._summary(run).model_copy(update={"result": run.result()})

    async def page(self, customer_id: str, paging: Paging) -> Page[RunSummary]:
        page = await self._journal.page(customer_id, paging)
        return Page(data=[self._summary(run) for run in page.data], next_page_token=page.next_page_token)

    async def _serve(self, request: RunRequest, attempt: Attempt) -> Run:
        try:
            if request.intent_id:
                return await self._resume(request, request.intent_id, attempt)
            return await self._start(request, attempt)
        except (Conflict, BudgetExceeded):
            # A repeated key always ends here, since it is stored in the commit that starts or answers the run.
            if run_id := await self._journal.recall(attempt.customer.id, request):
                return await self._runs.rejoin(run_id, attempt)
            raise

    async def _start(self, request: RunRequest, attempt: Attempt) -> Run:
        audience, key, steps = Audience(attempt.customer, request.on_behalf_of), request.conversation_key, []
        if request.plan:
            steps = checked(request.plan.steps, (await self._catalogue.offer(audience)).actions, within="plan.steps")
        else:
            await self._spending.check(attempt.customer)

        async def refuse_repeat() -> None:
            """Its conversation may have been erased, and must not come back."""
            if await self._journal.recall(attempt.customer.id, request):
                raise Conflict("requestKey: already used")

        if key:
            attempt = replace(attempt, conversation=await self._conversations.open(audience, key, refuse_repeat))
        run = self._runs.new(
            audience,
            attempt.conversation,
            request.instructions,
            plan=steps,
            max_continuations=request.max_continuations,
        )
        return await self._runs.start(run, attempt, *await self._accompanying(request, run, attempt))

    async def _resume(self, request: RunRequest, run_id: str, attempt: Attempt) -> Run:
        run = await self._journal.load(attempt.customer.id, run_id)
        if request.on_behalf_of and (run.channel_id or request.on_behalf_of.ref != (run.end_user and run.end_user.ref)):
            raise NoSuchRun
        if self._worker.is_taken(run):
            raise RunInProgress
        if run.channel_id and (request.continuation_input or run.can_go_on):
            raise Invalid("intentId: the run belongs to a channel's conversation, and goes on only through its turns")
        if request.continuation_input:
            if not run.question:
                raise Conflict("the run is not waiting for an answer", code="not_interrupted")
            if request.continuation_input.pause_id not in (None, run.pause_id):
                raise Conflict("that question has already been answered", code="not_interrupted")
            run.take_answer(request.continuation_input, self._clock())
        elif request.instructions not in (None, run.task.instructions):
            raise Invalid("instructions: a run keeps the ones it began with; leave out instructions or intentId")
        elif not run.can_go_on:
            await self._journal.recall(run.customer_id, request)  # Refuses a key that named another request.
            return run
        if not run.round.is_planned:
            await self._spending.check(attempt.customer)
        return await self._runs.resume(run, attempt, *await self._accompanying(request, run, attempt))

    async def _accompanying(self, request: RunRequest, run: Run, attempt: Attempt) -> list[Statement]:
        transcript = await self._worker.transcript(run, attempt.conversation)
        return [*self._journal.remember(request, run), *transcript.of_request(request)]

    def _ending(self, run: Run) -> Event:
        return Event(type=ENDINGS[run.status], intent_id=run.id, round=run.round.number, at=timestamp(self._clock()))

    def _summary(self, run: Run) -> RunSummary:
        if run.status == "running" and not self._worker.is_taken(run):
            run.status, run.failure = "failed", CRASHED
        return RunSummary(
            **run.model_dump(include={"id", "customer_id", "revision", "created_at", "updated_at", "status"}),
            instructions=run.task.instructions,
            on_behalf_of=run.end_user,
            conversation_id=run.conversation_id,
            agent_id=run.agent_id,
            agent_version=run.agent_version,
            error_code=run.failure and run.failure.code,
            metrics=run.metrics,
        )


def _end_user(request: RunRequest) -> str | None:
    return request.on_behalf_of.ref if request.on_behalf_of else None
