"""Answering stored messages, with no caller to wait for the reply or to try again."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from atende_engine.channels.channels import Channel, Channels
from atende_engine.channels.connectors.connector import PlatformError
from atende_engine.channels.connectors.connectors import Connectors
from atende_engine.channels.jelou import TurnError
from atende_engine.channels.peers import Peers
from atende_engine.conversations.conversations import Conversations
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import AtendeError, NotFound
from atende_engine.runs.run import Failure
from atende_engine.runs.runs import Runs
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.jobs import Job
from atende_engine.telemetry.work import Telemetry
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer, Customers
from atende_engine.turns.agent_caller import Inbound
from atende_engine.turns.burst import Burst, Superseded
from atende_engine.turns.burst_reader import BurstReader
from atende_engine.turns.inbox import LONGEST_WAIT
from atende_engine.turns.ledger import Ledger, TurnQueue
from atende_engine.turns.pipeline import Pipeline
from atende_engine.turns.session import Session
from atende_engine.turns.sessions import Sessions

AT_ONCE = 400
TURN_SECONDS = 600
"""The embedded model serves one run at a time. A hosted one is held to its own, shorter timeout."""
RETRY_SECONDS = (3, 10, 30)
ROOM_WAIT = timedelta(seconds=2)
LONGEST_ROOM_WAIT = timedelta(minutes=10)
FREE_RESTARTS = 2
"""After these and the longest wait, somebody who keeps writing gets an answer all the same."""
TYPING_SECONDS = 20
TYPING_GRACE_SECONDS = 0.5

log = structlog.get_logger()


@dataclass(frozen=True)
class Bursts:
    db: Database
    clock: Clock
    telemetry: Telemetry
    customers: Customers
    channels: Channels
    connectors: Connectors
    conversations: Conversations
    peers: Peers
    sessions: Sessions
    runs: Runs
    ledger: Ledger
    queue: TurnQueue
    reader: BurstReader
    pipeline: Pipeline

    async def answer(self, job: Job) -> datetime | None:
        """Gives when to look again, if messages still wait."""
        try:
            conversation = await self.conversations.get(job.customer_id, job.subject)
        except NotFound:
            return None
        if not (burst := await Burst.load(self.db, conversation)):
            return None
        if not (channel := await self.channels.find(job.customer_id, conversation.channel_id)):
            await self.db.commit(job.customer_id, burst.ending())
            return self.clock()
        quiet_at = burst.messages[-1].received_at + timedelta(seconds=channel.burst_seconds)
        due = min(quiet_at, burst.messages[0].received_at + LONGEST_WAIT)
        if due > self.clock() and not burst.has_acted:
            return due
        try:
            again_at = await self._try(await self.customers.get(job.customer_id), channel, burst)
        except Superseded:
            await self.db.commit(job.customer_id, burst.counting("restarts"))
            again_at = self.clock()
        # Later messages may have asked for this job before it began, and so not again.
        return again_at or (self.clock() if burst.has_acted else None)

    async def _try(self, customer: Customer, channel: Channel, burst: Burst) -> datetime | None:
        if burst.is_outdated:
            await self._restart(burst)
            return self.clock()
        try:
            work = self.runs.detach(customer, self._turn(customer, channel, burst))
        except AtendeError as full:
            if self.clock() - burst.messages[0].received_at < LONGEST_ROOM_WAIT:
                return self.clock() + ROOM_WAIT
            await self._turn(customer, channel, burst, fault=full.code)
            return None
        try:
            error = await work
        except Superseded:
            raise
        except Exception as problem:
            error = TurnError(code=problem.code if isinstance(problem, AtendeError) else "internal", retryable=True)
            log.warning("burst.failed", conversation=burst.conversation.id, cause=type(problem).__name__)
        if error and error.retryable and burst.tries < len(RETRY_SECONDS):
            await self.db.commit(customer.id, burst.counting("tries"))
            return self.clock() + timedelta(seconds=RETRY_SECONDS[burst.tries])
        if error and (left := await Burst.load(self.db, burst.conversation)):
            if left.id == burst.id:  # Or else its last commit did land.
                await self._turn(customer, channel, left, fault=error.code[:100])
            return self.clock()
        return None

    async def _turn(self, customer: Customer, channel: Channel, burst: Burst, fault: str = "") -> TurnError | None:
        """With a `fault`, it gives up and asks for a person."""
        conversation = burst.conversation
        async with self.queue.place(customer.id, channel.id, conversation.key) as lease:
            turn, stored = await self.ledger.find(conversation, burst.id)
            session = stored or self.sessions.new(conversation)
            async with self._typing(channel, burst, session):
                person = conversation.end_user
                fetch = bool(not fault and person and channel.admits(person, customer.locale))
                message, may_confirm = await self.reader.read(customer, channel, burst, session, fetch=fetch)
                if not (turn or message.content or message.notices):  # Reactions, to a question that has since closed.
                    await self.db.commit(customer.id, *lease(), burst.ending())
                    return None
                waited = self.clock() - burst.messages[0].received_at
                may_restart = not fault and (burst.restarts < FREE_RESTARTS or waited < LONGEST_WAIT)
                inbound = Inbound(
                    message,
                    Audience(customer, conversation.end_user, channel.id),
                    conversation,
                    cutoff=asyncio.get_running_loop().time() + TURN_SECONDS,
                    arrived_at=burst.messages[-1].received_at,
                    fence=lambda: [*lease(), burst.guard(may_restart=may_restart)],
                    burst=burst,
                    may_confirm=may_confirm,
                    fault=fault,
                )
                with self.telemetry.watch("turn", "turn", customer=customer.id) as watched:
                    watched.facts["channel"] = channel.id
                    reply = await self.pipeline.reply(inbound, conversation, stored, turn)
                    watched.outcome, watched.error = reply.status, reply.status if reply.error else None
        return reply.error

    async def _restart(self, burst: Burst) -> None:
        """Undo what the turn began: a run that it resumed waits at its question again, and one that it started ends."""
        conversation = burst.conversation
        async with self.queue.place(conversation.customer_id, conversation.channel_id, conversation.key) as lease:
            turn, _ = await self.ledger.find(conversation, burst.id)
            run_id = turn.run_id if turn else None

            async def undo(session: Session, along: list[Statement]) -> None:
                asked = session.open_question(timestamp(self.clock()))
                with suppress(NotFound):
                    if asked and burst.paused_run and asked.run_id == run_id:
                        pause_id, pausing = await self.runs.pausing_again(burst.paused_run)
                        session.asked = asked.model_copy(update={"pause_id": pause_id})
                        along += pausing
                    elif run_id:
                        why = Failure(code=Superseded.code, message=Superseded().message)
                        await self.runs.cancel(conversation.customer_id, run_id, why)
                along += [burst.restarting(), self.ledger.forget(conversation.id, burst.id), *lease()]

            await self.sessions.change(conversation, undo)

    @asynccontextmanager
    async def _typing(self, channel: Channel, burst: Burst, session: Session) -> AsyncIterator[None]:
        """A call that has begun gets a moment to end, since it also marks the message as read."""
        written = [each.message.id for each in burst.as_written if not each.message.reaction]
        is_over = asyncio.Event()

        async def show() -> None:
            with suppress(PlatformError, AtendeError):
                peer = await self.peers.of(burst.conversation.id)
                while peer:
                    await self.connectors.of(channel).show_typing(peer.address, written[-1])
                    with suppress(TimeoutError):
                        await asyncio.wait_for(is_over.wait(), TYPING_SECONDS)
                        return

        if not (written and channel.owner) or session.is_with_a_person(timestamp(self.clock())):
            yield
            return
        showing = asyncio.create_task(show())
        try:
            yield
            is_over.set()
            await asyncio.wait([showing], timeout=TYPING_GRACE_SECONDS)
        finally:
            showing.cancel()
