"""What a connector's platform sends: checked for repeats, and stored until it is answered."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from atende_engine.channels.channels import Channel
from atende_engine.channels.connectors.connector import (
    ConnectionChanged,
    Event,
    NumberLeft,
    OwnerChanged,
    Receipt,
    StaffMessage,
    UserMessage,
)
from atende_engine.channels.peers import Met, Peers
from atende_engine.channels.sending.receipts import Receipts
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import AtendeError, Conflict, Unavailable
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.tables import new_id
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.secrets import Vault
from atende_engine.turns.burst_reader import BurstReader
from atende_engine.turns.sessions import Sessions
from atende_engine.turns.staff import Staff

BURST_JOB = "burst"
LONGEST_WAIT = timedelta(seconds=20)
REPEATS_LAST = timedelta(days=8)
"""Meta, which tries the longest, sends a message again for seven days."""
MAX_WAITING = 50
"""Of one conversation's messages. Any more are dropped."""
MAX_CHARACTERS = 10_000
STORE_ATTEMPTS = 10
SWEEP_SECONDS = 600
SWEPT_AT_ONCE = 1000

_INSERT = (
    "INSERT INTO inbox (id, conversation_id, position, received_at, body)"
    " SELECT ?, ?, COALESCE(MAX(position), 0) + 1, ?, ? FROM inbox WHERE conversation_id = ?"
)

log = structlog.get_logger()


@dataclass(frozen=True)
class Inbox:
    db: Database
    clock: Clock
    vault: Vault
    jobs: Jobs
    peers: Peers
    sessions: Sessions
    reader: BurstReader
    receipts: Receipts
    staff: Staff

    async def receive(self, customer: Customer, channel: Channel, events: Sequence[Event]) -> None:
        """Once it returns, every message is on disk. If it raises, the same events may be given again."""
        if messages := [event for event in events if isinstance(event, UserMessage)]:
            await self._store(customer, channel, messages)
        for event in events:
            match event:
                case StaffMessage():
                    await self.staff.wrote(customer, channel, event)
                case OwnerChanged():
                    await self.staff.owner_changed(channel, event)
                case NumberLeft():
                    await self.peers.left(customer, channel, event.peer)
                case ConnectionChanged():
                    await self.receipts.connection_changed(channel, event)
        await asyncio.gather(*(self.receipts.receive(channel, each) for each in events if isinstance(each, Receipt)))

    async def work(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            try:
                await self.sweep()
            except AtendeError as error:
                log.error("inbox.unswept", cause=error.message)

    async def sweep(self) -> None:
        """Forget the ids that no platform will send again."""
        old = f"SELECT customer_id, digest FROM received_ids WHERE received_at < ? LIMIT {SWEPT_AT_ONCE}"
        while rows := await self.db.fetch(old, timestamp(self.clock() - REPEATS_LAST)):
            forget = "DELETE FROM received_ids WHERE digest = ?"
            await asyncio.gather(*(self.db.commit(row["customer_id"], sql(forget, row["digest"])) for row in rows))

    async def _store(self, customer: Customer, channel: Channel, messages: Sequence[UserMessage]) -> None:
        now = self.clock()
        by_digest = {self.vault.sign(f"message {customer.id} {channel.id} {each.id}"): each for each in messages}
        query = f"SELECT digest FROM received_ids WHERE digest IN ({', '.join('?' * len(by_digest))})"
        names_an_owner = any(message.is_with_staff is not None for message in messages)
        for attempt in range(STORE_ATTEMPTS):
            # Repeats are rare and the commit refuses them, so at first the read is saved where nothing comes before it.
            rows = await self.db.fetch(query, *by_digest) if attempt or names_an_owner else []
            seen = {row["digest"] for row in rows}
            new = {digest: message for digest, message in by_digest.items() if digest not in seen}
            for message in new.values():  # Before it is stored, or an agent might begin to answer it.
                if message.is_with_staff is not None:
                    await self.staff.owner_seen(customer, channel, message.peer, message.is_with_staff)
            try:
                if statements := await self._storing(customer, channel, new, now):
                    await self.db.commit(customer.id, *statements)
            except Conflict:  # The same message or the same person came in another call, or was erased.
                continue
            return
        raise Unavailable("the conversation keeps changing; send the messages again")

    async def _storing(
        self, customer: Customer, channel: Channel, messages: dict[str, UserMessage], now: datetime
    ) -> list[Statement]:
        statements: list[Statement] = []
        met: Met = {}
        added: Counter[str] = Counter()
        for digest, message in messages.items():
            if message.reaction is not None and not await self._is_on_the_question(customer, channel, message):
                continue
            meeting = await self.peers.meet(customer, channel, message.peer, min(message.sent_at, now), met)
            if not meeting:
                continue
            conversation, storing = meeting
            query = "SELECT COUNT(*) AS count, MIN(received_at) AS since FROM inbox WHERE conversation_id = ?"
            [waiting] = await self.db.fetch(query, conversation.id)
            statements += storing
            if waiting["count"] + added[conversation.id] >= MAX_WAITING:
                log.warning("inbox.flooded", conversation=conversation.id)
                continue
            added[conversation.id] += 1
            body = message.model_copy(update={"text": message.text[:MAX_CHARACTERS]}).model_dump_json(exclude={"peer"})
            latest = (datetime.fromisoformat(waiting["since"]) if waiting["since"] else now) + LONGEST_WAIT
            until = now + timedelta(seconds=channel.burst_seconds)
            remember = "INSERT INTO received_ids (digest, customer_id, received_at) VALUES (?, ?, ?)"
            statements += [
                sql(remember, digest, customer.id, timestamp(now)).or_raise(Conflict("it has just come")),
                sql(_INSERT, new_id(), conversation.id, timestamp(now), body, conversation.id),
                self.jobs.put_off(BURST_JOB, customer.id, conversation.id, until=until, latest=latest),
            ]
        return statements

    async def _is_on_the_question(self, customer: Customer, channel: Channel, reaction: UserMessage) -> bool:
        """Any other reaction is not stored, so it neither gets a reply nor restarts one."""
        meeting = await self.peers.meet(customer, channel, reaction.peer, None, {})
        question = meeting and await self.reader.open_question(await self.sessions.of(meeting[0]))
        return bool(question and reaction.about in question.platform_ids)
