"""Working through a conversation's outbox, in order, without sending anything twice."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from atende_engine.channels.channels import Channel, Channels
from atende_engine.channels.connectors.connector import NotSent, PlatformError, WindowClosed
from atende_engine.channels.connectors.connectors import Connectors
from atende_engine.channels.peers import Peers
from atende_engine.channels.sending.pieces import Piece
from atende_engine.channels.sending.receipts import Receipts
from atende_engine.conversations.conversations import Conversation, Conversations
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import NotFound
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.jobs import Job
from atende_engine.tenancy.customers import Customers
from atende_engine.tenancy.deletions import NOT_OF_DELETED_CUSTOMER
from atende_engine.turns.handoff_note import NOTED_MESSAGES, handoff_note
from atende_engine.turns.session import UNDELIVERED, AlreadySaid, Session
from atende_engine.turns.sessions import Sessions
from atende_engine.turns.staff import Staff

SENDS_AT_ONCE = 200
BACKOFF_SECONDS = (1, 4, 16, 60, 120, 300)
"""The waits between attempts. After the last one it has failed."""
RECEIPT_WAIT = timedelta(seconds=60)
"""For how long a receipt may settle what is unknown before a person is asked for."""

log = structlog.get_logger()


class _Overtaken(Exception):
    """A receipt or a takeover has changed the row since it was read."""


@dataclass(frozen=True)
class Sender:
    db: Database
    clock: Clock
    customers: Customers
    channels: Channels
    connectors: Connectors
    peers: Peers
    conversations: Conversations
    sessions: Sessions
    receipts: Receipts
    staff: Staff

    async def work_through(self, job: Job) -> datetime | None:
        to_do = f"SELECT * FROM outbox WHERE conversation_id = ? AND due_at IS NOT NULL AND {NOT_OF_DELETED_CUSTOMER}"
        while rows := await self.db.fetch(to_do, job.subject, job.customer_id):
            piece, now = _next(sorted(map(Piece.of, rows), key=lambda each: each.position)), timestamp(self.clock())
            if piece.due_at and piece.due_at > now and piece.state != "sending":
                return datetime.fromisoformat(piece.due_at)
            with suppress(_Overtaken):
                await self._advance(job.customer_id, rows[0]["channel_id"], piece)
        return None

    async def _advance(self, customer_id: str, channel_id: str, piece: Piece) -> None:
        now = timestamp(self.clock())
        if piece.state == "sending":  # A conversation has one job, so whoever began this call is gone.
            await self.db.commit(customer_id, *self._unknown(piece, "the server stopped while it was sending"))
        elif piece.state != "pending":
            await self._ask_for_a_person(await self.conversations.get(customer_id, piece.conversation_id), piece)
        elif piece.kind == "withdrawn":
            await self.db.commit(customer_id, *piece.becoming("failed", now, "the staff took over before it was sent"))
        elif piece.kind == "staff":
            await self.staff.take_up(await self.conversations.get(customer_id, piece.conversation_id), piece)
        else:
            try:
                channel = await self.channels.get(customer_id, channel_id)
            except NotFound:
                gone = piece.becoming("failed", now, "the channel has been deleted")
                await self.db.commit(customer_id, *(gone if piece.message_id else [_done(piece)]))
            else:
                await (self._send if piece.message_id else self._pass_on)(channel, piece)

    async def _send(self, channel: Channel, piece: Piece) -> None:
        if not (peer := await self.peers.of(piece.conversation_id)):
            raise NotFound("no such conversation")
        claim = "UPDATE outbox SET state = 'sending' WHERE id = ? AND state = 'pending' AND kind = ?"
        try:
            connector = self.connectors.of(channel)
            if not peer.address:
                raise NotSent("the person no longer has that number")
            if connector.window and not piece.is_template and self.clock() - peer.last_wrote_at > connector.window:
                hours = connector.window / timedelta(hours=1)
                raise WindowClosed(f"the person last wrote over {hours:g} hours ago, so only a template can be sent")
            await self.db.commit(channel.customer_id, sql(claim, piece.id, piece.kind).or_raise(_Overtaken()))
            platform_id = await connector.send(peer.address, json.loads(piece.body or ""), piece.id)
        except PlatformError as error:
            log.warning("message.unsent", channel=channel.id, message=piece.message_id, cause=error.reason)
            if not isinstance(error, NotSent):
                outcome = self._unknown(piece, error.reason)
            else:
                outcome = self._retry(piece, error) or await self.receipts.failing(channel, piece, error)
            await self.db.commit(channel.customer_id, *outcome, *self._fault(channel, piece, error))
        else:
            await self.receipts.accepted(channel, piece, platform_id)

    async def _pass_on(self, channel: Channel, piece: Piece) -> None:
        """The session decides, since it may have changed while this waited."""
        conversation = await self.conversations.get(channel.customer_id, piece.conversation_id)
        customer, session = await self.customers.get(channel.customer_id), await self.sessions.of(conversation)
        peer, now = await self.peers.of(conversation.id), self.clock()
        is_with_a_person, request = session.is_with_a_person(timestamp(now)), session.person_request
        opens = None if is_with_a_person or customer.schedule.is_open(now) else customer.schedule.next_opening(now)
        outcome = [_done(piece)]
        try:
            if piece.kind == "to_agent":
                if peer and not is_with_a_person:
                    await self.connectors.of(channel).pass_to_agent(peer.address)
            elif request and opens:  # Opening it in the staff's inbox would silence the agent all night.
                outcome = [sql("UPDATE outbox SET due_at = ? WHERE id = ?", timestamp(opens), piece.id)]
            elif peer and (request or is_with_a_person) and not session.is_in_staff_inbox:
                messages = await self.conversations.last(conversation, NOTED_MESSAGES)
                await self._note_once(channel, piece, peer.address, handoff_note(customer, request, messages))
                await self.connectors.of(channel).pass_to_staff(peer.address)
        except PlatformError as error:
            log.warning("conversation.unpassed", channel=channel.id, conversation=conversation.id, cause=error.reason)
            outcome = self._retry(piece, error) or [*outcome, self.connectors.fault(channel, error.reason)]
        await self.db.commit(channel.customer_id, *outcome)

    async def _note_once(self, channel: Channel, piece: Piece, address: str, note: str) -> None:
        """Raises only if it is to be tried again: the staff are better off with no note than with no conversation."""
        claim = sql("UPDATE outbox SET sent_at = ? WHERE id = ? AND sent_at IS NULL", timestamp(self.clock()), piece.id)
        try:
            await self.db.commit(channel.customer_id, claim.or_raise(AlreadySaid()))
            await self.connectors.of(channel).leave_note(address, note)
        except AlreadySaid:
            pass
        except PlatformError as error:
            if isinstance(error, NotSent) and self._retry(piece, error):
                unclaim = sql("UPDATE outbox SET sent_at = NULL WHERE id = ?", piece.id)
                await self.db.commit(channel.customer_id, unclaim)
                raise
            log.warning("note.unsent", channel=channel.id, conversation=piece.conversation_id, cause=error.reason)

    async def _ask_for_a_person(self, conversation: Conversation, piece: Piece) -> None:
        """The agent is not silenced: its next reply may get through."""
        told = sql("UPDATE outbox SET due_at = NULL WHERE id = ? AND state = ?", piece.id, piece.state)

        async def ask(session: Session, along: list[Statement]) -> None:
            along.append(told.or_raise(_Overtaken()))
            is_news = not session.person_request
            asking = await self.sessions.ask_for_a_person(conversation, session, UNDELIVERED, None)
            along += asking if is_news else []

        await self.sessions.change(conversation, ask)

    def _unknown(self, piece: Piece, reason: str) -> list[Statement]:
        return piece.becoming("unknown", timestamp(self.clock() + RECEIPT_WAIT), reason)

    def _retry(self, piece: Piece, error: PlatformError) -> list[Statement]:
        if piece.attempts >= len(BACKOFF_SECONDS) or (isinstance(error, NotSent) and not error.can_retry):
            return []
        due = timestamp(self.clock() + timedelta(seconds=BACKOFF_SECONDS[piece.attempts]))
        again = (
            "UPDATE outbox SET state = 'pending', attempts = attempts + 1,"
            " due_at = CASE WHEN kind = 'withdrawn' THEN due_at ELSE ? END"
            " WHERE id = ? AND state IN ('pending', 'sending')"
        )
        return [sql(again, due, piece.id)]

    def _fault(self, channel: Channel, piece: Piece, error: PlatformError) -> list[Statement]:
        """A platform that does not answer, or keeps failing, is as much the channel's trouble as a bad token."""
        concerns_all = error.is_channel_fault or not isinstance(error, NotSent) or (error.can_retry and piece.attempts)
        return [self.connectors.fault(channel, error.reason)] if concerns_all else []


def _next(pieces: list[Piece]) -> Piece:
    """A message waits for those before it, and so does a change of owner. What the staff wrote comes before both."""
    urgent = [piece for piece in pieces if piece.state == "sending"] + [each for each in pieces if each.kind == "staff"]
    ready = []
    is_behind = False
    for piece in pieces:
        ready += [piece] if piece.state != "pending" or not is_behind else []
        is_behind = is_behind or (piece.state == "pending" and bool(piece.message_id))
    return urgent[0] if urgent else min(ready, key=lambda piece: piece.due_at or "")


def _done(piece: Piece) -> Statement:
    return sql("DELETE FROM outbox WHERE id = ?", piece.id)
