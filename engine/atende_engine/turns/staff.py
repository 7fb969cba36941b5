"""What the staff do in a platform's own app: they write, and they take a conversation or give it back."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import NAMESPACE_OID, uuid5

from atende_engine.channels.channels import Channel, Channels
from atende_engine.channels.connectors.connector import OwnerChanged, Peer, StaffMessage
from atende_engine.channels.peers import Peers
from atende_engine.channels.sending.outbox import Outbox
from atende_engine.channels.sending.pieces import OURS, Piece
from atende_engine.conversations.conversations import Conversation, Conversations, NewMessage
from atende_engine.conversations.events import noting
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import NotFound
from atende_engine.records.records import retrying
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.operator import OperatorActions
from atende_engine.turns.session import AlreadySaid, Session
from atende_engine.turns.sessions import Sessions

GIVE_BACK_JOB = "give_back"
MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class Staff:
    db: Database
    clock: Clock
    jobs: Jobs
    channels: Channels
    peers: Peers
    conversations: Conversations
    sessions: Sessions
    outbox: Outbox
    operator: OperatorActions

    async def wrote(self, customer: Customer, channel: Channel, message: StaffMessage) -> None:
        """During a call of ours it may be that call's echo, so it is left to the sender, for when the call is over."""

        async def store() -> None:
            if not (meeting := await self.peers.meet(customer, channel, message.peer, None, {})):
                return
            conversation, statements = meeting
            id = str(uuid5(NAMESPACE_OID, f"{conversation.id} {message.id}"))
            row = self.outbox.row(conversation, "staff", id, message.text[:MAX_CHARACTERS], platform_id=message.id)
            await self.db.commit(customer.id, *statements, row, self.outbox.waking(customer.id, conversation.id))
            to_do = "SELECT * FROM outbox WHERE conversation_id = ? AND due_at IS NOT NULL"
            pieces = [Piece.of(row) for row in await self.db.fetch(to_do, conversation.id)]
            if not any(piece.state == "sending" for piece in pieces):
                for piece in sorted((each for each in pieces if each.kind == "staff"), key=lambda each: each.position):
                    await self.take_up(conversation, piece)

        await retrying(store)

    async def take_up(self, conversation: Conversation, written: Piece) -> None:
        """Unless it is an echo, it takes the conversation over, until the staff have been quiet for a while."""
        if await self._settles_as_echo(conversation, written):
            return
        minutes = 0
        with suppress(NotFound):
            minutes = (await self.channels.get(conversation.customer_id, conversation.channel_id)).handoff_minutes
        until = self.clock() + timedelta(minutes=minutes)
        said = NewMessage("agent", written.body or "[media]", is_foreign=True, by_operator=True, id=written.id)
        claim = "UPDATE outbox SET state = 'sent', body = NULL, due_at = NULL WHERE id = ? AND state = 'pending'"

        async def take(session: Session, along: list[Statement]) -> None:
            along += [
                sql(claim, written.id).or_raise(AlreadySaid()),
                *self.conversations.append(conversation, [said]),
                sql("UPDATE outbox SET message_id = id WHERE id = ?", written.id),
                self.jobs.wake(GIVE_BACK_JOB, conversation.customer_id, conversation.id, at=until),
            ]
            is_for_good = session.is_taken_over and not session.taken_over_until
            await self.operator.taking_over(conversation, session, along)
            session.taken_over_until = "" if is_for_good else timestamp(until)

        with suppress(AlreadySaid):
            await self.sessions.change(conversation, take)
            await self.operator.stop_runs(conversation)

    async def owner_changed(self, channel: Channel, change: OwnerChanged) -> None:
        if not (conversation := await self.conversations.find(channel.customer_id, channel.id, change.key)):
            return

        async def follow(session: Session, along: list[Statement]) -> bool:
            now = timestamp(self.clock())
            if not change.is_with_staff:
                along += [noting(conversation.id, "release", now)] if session.release(now) else []
                return False
            session.is_in_staff_inbox = True
            if session.person_request and session.handoff_until > now:
                return False  # Our own handoff opened it, and the person still waits for an answer.
            request = session.person_request
            await self.operator.taking_over(conversation, session, along)
            session.person_request = request
            return True

        if await self.sessions.change(conversation, follow):
            await self.operator.stop_runs(conversation)

    async def owner_seen(self, customer: Customer, channel: Channel, peer: Peer, is_with_staff: bool) -> None:
        """What a person's message says of who has their conversation, which may be the first that is heard of it."""

        async def start() -> Conversation | None:
            if meeting := await self.peers.meet(customer, channel, peer, None, {}):
                await self.db.commit(customer.id, *meeting[1])
            return meeting[0] if meeting else None

        conversation = await self.conversations.find(customer.id, channel.id, peer.key)
        if is_with_staff and not conversation:
            conversation = await retrying(start)
        if conversation and (await self.sessions.of(conversation)).is_in_staff_inbox != is_with_staff:
            await self.owner_changed(channel, OwnerChanged(peer.key, is_with_staff))

    async def give_back(self, job: Job) -> datetime | None:
        """Staff who only have a phone cannot release a conversation."""

        async def lapse(session: Session, along: list[Statement]) -> datetime | None:
            if session.taken_over_until > (now := timestamp(self.clock())):
                return datetime.fromisoformat(session.taken_over_until)
            if session.taken_over_until and not session.is_in_staff_inbox:
                session.is_taken_over, session.released_at = False, now
                along.append(noting(session.id, "release", now))
            session.taken_over_until = ""
            return None

        with suppress(NotFound):
            return await self.sessions.change(await self.conversations.get(job.customer_id, job.subject), lapse)
        return None

    async def _settles_as_echo(self, conversation: Conversation, written: Piece) -> bool:
        """A call that timed out gave no id, so its echo is known by its words, and shows that it went."""
        query = f"SELECT * FROM outbox WHERE conversation_id = ? AND {OURS} AND (platform_id = ? OR state = 'unknown')"
        pieces = [Piece.of(row) for row in await self.db.fetch(query, conversation.id, written.platform_id)]
        words = json.dumps((written.body or "").strip())
        same = [piece for piece in pieces if piece.platform_id == written.platform_id]
        same = same or [piece for piece in pieces if written.body and words in (piece.body or "")]
        if same:
            await self.db.commit(
                conversation.customer_id,
                sql("DELETE FROM outbox WHERE id = ?", written.id),
                same[0].known_as(written.platform_id or ""),
                *same[0].becoming("sent", timestamp(self.clock())),
            )
        return bool(same)
