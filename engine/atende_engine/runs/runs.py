"""Starting, resuming and repeating runs."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress

import structlog

from atende_engine.actions.catalogue import Catalogue, Offer
from atende_engine.actions.context import RunContext, Services
from atende_engine.actions.task import Task
from atende_engine.clock import Clock, timestamp
from atende_engine.errors import AtendeError, Conflict, Invalid, RateLimited, Unavailable
from atende_engine.language import language_of
from atende_engine.runs.examples import ExampleFinder
from atende_engine.runs.interpreter import Emit, Interpreter
from atende_engine.runs.journal import LEASE, Journal, NoSuchRun, RunInProgress
from atende_engine.runs.metering import MeteredModel
from atende_engine.runs.plans import checked
from atende_engine.runs.requests import RunRequest
from atende_engine.runs.results import Event, EventType, RunReply, RunStatus, RunSummary
from atende_engine.runs.run import Failure, Run
from atende_engine.runs.transcript import Transcript
from atende_engine.storage.database import Statement
from atende_engine.storage.tables import Page, Paging
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.model_pool import ModelPool

WAIT_POLL_SECONDS = 0.1

ENDINGS: dict[RunStatus, EventType] = {
    "completed": "execution_completed",
    "interrupted": "execution_interrupted",
    "failed": "execution_failed",
}

log = structlog.get_logger()


class Runs:
    def __init__(
        self,
        journal: Journal,
        clock: Clock,
        catalogue: Catalogue,
        services: Services,
        models: ModelPool,
        finder: ExampleFinder,
        most_in_progress: int,
    ) -> None:
        self._journal = journal
        self._clock = clock
        self._catalogue = catalogue
        self._services = services
        self._models = models
        self._finder = finder
        self._most_in_progress = most_in_progress
        self._in_progress: Counter[str] = Counter()
        self._calls: set[asyncio.Task[Run]] = set()
        self._working_on: set[str] = set()

    async def run(self, customer: Customer, request: RunRequest) -> RunReply:
        events: list[Event] = []
        run = await asyncio.shield(self._detach(customer, request, events.append))
        for event in events:  # The result has the steps, and they can be large.
            event.step, event.steps = None, ()
        return RunReply(result=run.result(), events=[*events, self._ending(run)])

    async def stream(self, customer: Customer, request: RunRequest) -> AsyncIterator[Event]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        call = self._detach(customer, request, events.put_nowait)
        call.add_done_callback(lambda _: events.put_nowait(None))
        while event := await events.get():
            yield event
        run = call.result()
        yield self._ending(run).model_copy(update={"result": run.result()})

    async def get(self, customer_id: str, id: str) -> RunSummary:
        run = await self._journal.load(customer_id, id)
        return self._summary(run).model_copy(update={"result": run.result()})

    async def page(self, customer_id: str, paging: Paging) -> Page[RunSummary]:
        page = await self._journal.page(customer_id, paging)
        return Page(data=[self._summary(run) for run in page.data], next_page_token=page.next_page_token)

    async def work(self) -> None:
        """Renew the leases of the runs in hand until cancelled, and then stop them, to be taken up later."""
        try:
            while True:
                await asyncio.sleep(LEASE.total_seconds() / 3)
                try:
                    if self._working_on:
                        await self._journal.renew(self._working_on)
                except AtendeError as error:
                    log.error("leases.unrenewed", cause=error.message)
        finally:
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)

    def _detach(self, customer: Customer, request: RunRequest, emit: Emit) -> asyncio.Task[Run]:
        """Serve the request in a task of its own, so that a caller who disconnects does not cancel the run."""

        if self._in_progress[customer.id] >= self._most_in_progress:
            raise RateLimited(f"a customer may have {self._most_in_progress} runs in progress")

        def forget(call: asyncio.Task[Run]) -> None:
            self._calls.discard(call)
            self._in_progress[customer.id] -= 1
            if not call.cancelled():
                call.exception()  # Counts as seen, in case the caller has left.

        call = asyncio.create_task(self._serve(customer, request, emit))
        self._calls.add(call)
        self._in_progress[customer.id] += 1
        call.add_done_callback(forget)
        return call

    async def _serve(self, customer: Customer, request: RunRequest, emit: Emit) -> Run:
        try:
            if request.intent_id:
                return await self._resume(customer, request, request.intent_id, emit)
            return await self._start(customer, request, emit)
        except Conflict:
            # A repeated key always ends here, since it is stored in the commit that starts or answers the run.
            if run_id := await self._journal.recall(customer.id, request):
                return await self._rejoin(customer, run_id, emit)
            raise

    async def _start(self, customer: Customer, request: RunRequest, emit: Emit) -> Run:
        audience, conversations = Audience(customer, request.on_behalf_of), self._services.conversations
        offer = await self._catalogue.offer(audience)
        steps = checked(request.plan.steps, offer.actions, within="plan.steps") if request.plan else []
        conversation = (
            await conversations.open(audience, request.conversation_key) if request.conversation_key else None
        )
        fields = {
            "end_user": request.on_behalf_of,
            "task": Task(instructions=request.instructions),
            "default_language": language_of(customer.locale),
            "max_continuations": request.max_continuations,
            "has_fixed_plan": request.plan is not None,
            "needs_plan": request.plan is None,
            "pending": steps,
            "conversation_id": conversation.id if conversation else None,
        }
        run = self._journal.new(customer.id, fields)
        transcript = Transcript(conversations, conversation, run)
        await self._journal.create(run, *self._accompanying(request, transcript))
        return await self._interpret(run, audience, offer, transcript, emit)

    async def _resume(self, customer: Customer, request: RunRequest, run_id: str, emit: Emit) -> Run:
        run = await self._journal.load(customer.id, run_id)
        if request.on_behalf_of and (run.channel_id or request.on_behalf_of.ref != (run.end_user and run.end_user.ref)):
            raise NoSuchRun
        if self._has_worker(run):
            raise RunInProgress
        if request.continuation_input:
            if not run.question:
                raise Conflict("the run is not waiting for an answer", code="not_interrupted")
            if request.continuation_input.pause_id not in (None, run.pause_id):
                raise Conflict("that question has already been answered", code="not_interrupted")
            run.take_answer(request.continuation_input, run.question)
        elif request.instructions not in (None, run.task.instructions):
            raise Invalid("instructions: a run keeps the ones it began with; leave out instructions or intentId")
        elif not run.can_go_on:
            await self._journal.recall(customer.id, request)  # Refuses a key that named another request.
            return run
        return await self._take_up(run, customer, emit, request)

    async def _rejoin(self, customer: Customer, run_id: str, emit: Emit) -> Run:
        """Wait for the run and share its ending; if it had already stopped, go on with it."""
        waited = False
        while True:
            run = await self._journal.load(customer.id, run_id)
            if not self._has_worker(run):
                if not run.can_go_on or (waited and run.status == "failed"):
                    return run
                with suppress(RunInProgress):
                    return await self._take_up(run, customer, emit)
            waited = True
            await asyncio.sleep(WAIT_POLL_SECONDS)

    async def _take_up(self, run: Run, customer: Customer, emit: Emit, request: RunRequest | None = None) -> Run:
        reason = {"interrupted": "its question was answered", "failed": "a failure", "running": "a crash"}[run.status]
        run.log(self._clock(), "resumed", f"Resumed after {reason}.")
        run.reopen()
        audience, conversations = Audience(customer, run.end_user, run.channel_id), self._services.conversations
        offer = await self._catalogue.offer(audience)
        conversation = await conversations.get(customer.id, run.conversation_id) if run.conversation_id else None
        transcript = Transcript(conversations, conversation, run)
        await self._journal.save(run, *(self._accompanying(request, transcript) if request else ()))
        return await self._interpret(run, audience, offer, transcript, emit)

    def _accompanying(self, request: RunRequest, transcript: Transcript) -> list[Statement]:
        """What commits with the start of a stretch, so that a repeated request adds none of it again."""
        return [*self._journal.remember(request, transcript.run), *transcript.of_request(request)]

    async def _interpret(self, run: Run, audience: Audience, offer: Offer, transcript: Transcript, emit: Emit) -> Run:
        model = MeteredModel(
            self._models.get(run.customer_id, run.model_choice or audience.customer.model), run.metrics
        )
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
        self._working_on.add(run.id)
        try:
            await Interpreter(
                run, context, offer, self._finder, self._journal, self._clock, emit, transcript.of_ending
            ).go()
        except Unavailable as error:  # It could not be saved, so tell only of what had been.
            run = await self._journal.load(run.customer_id, run.id)
            run.status, run.failure = "failed", Failure(code=error.code, message=error.message)
        finally:
            self._working_on.discard(run.id)
        return run

    def _has_worker(self, run: Run) -> bool:
        return run.status == "running" and (run.id in self._working_on or self._journal.is_leased(run))

    def _ending(self, run: Run) -> Event:
        return Event(type=ENDINGS[run.status], intent_id=run.id, at=timestamp(self._clock()))

    def _summary(self, run: Run) -> RunSummary:
        if run.status == "running" and not self._has_worker(run):
            run.status = "failed"
            run.failure = Failure(
                code="crashed", message="the server stopped during the run; resume it by its intentId"
            )
        return RunSummary(
            **run.model_dump(include={"id", "customer_id", "revision", "created_at", "updated_at", "status"}),
            instructions=run.task.instructions,
            on_behalf_of=run.end_user,
            error_code=run.failure and run.failure.code,
            metrics=run.metrics,
        )
