"""What a person on the business's side does in a channel's conversation."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from atende_engine.channels.jelou import ConversationEnded
from atende_engine.conversations.conversations import Conversation, Conversations
from atende_engine.conversations.events import noting
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Invalid, NotFound
from atende_engine.core.language import language_of
from atende_engine.core.types import Key
from atende_engine.runs.runs import Runs
from atende_engine.storage.database import Statement
from atende_engine.storage.tables import MAX_PAGE_SIZE, Paging
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.approvals import Approvals, OperatorText
from atende_engine.turns.ledger import Ledger
from atende_engine.turns.listing import (
    ConversationDetail,
    ConversationFilter,
    ConversationPage,
    ConversationStatus,
    Listing,
)
from atende_engine.turns.replies import saying
from atende_engine.turns.session import AlreadySaid, Session
from atende_engine.turns.sessions import Change, Sessions


class OperatorMessage(BaseModel):
    text: OperatorText
    request_key: Key | None = None
    silence: bool = True


@dataclass(frozen=True)
class OperatorActions:
    clock: Clock
    conversations: Conversations
    sessions: Sessions
    approvals: Approvals
    ledger: Ledger
    runs: Runs
    listing: Listing

    async def page(self, customer_id: str, paging: Paging, only: ConversationFilter) -> ConversationPage:
        return await self.listing.page(customer_id, paging, only)

    async def read(self, customer_id: str, id: str, paging: Paging) -> ConversationDetail:
        return await self.listing.read(customer_id, id, paging)

    async def take_over(self, customer: Customer, id: str) -> ConversationStatus:
        conversation, outbox = await self._in_a_channel(customer, id), self.sessions.outbox

        async def take(session: Session, along: list[Statement]) -> None:
            is_news = not session.is_with_a_person(timestamp(self.clock()))
            await self.taking_over(conversation, session, along)
            if is_news and await outbox.reaches(conversation):
                along += outbox.passing(conversation, "to_staff")

        status = await self._change(conversation, take)
        await self.stop_runs(conversation)
        return status

    async def taking_over(self, conversation: Conversation, session: Session, along: list[Statement]) -> None:
        """As a part of a change to the session, which `stop_runs` follows."""
        await self.approvals.void(session, along)
        session.leave_agent()
        if not session.is_taken_over:
            session.taken_over_at = timestamp(self.clock())
            along.append(noting(conversation.id, "takeover", session.taken_over_at))
        session.is_taken_over, session.taken_over_until, session.person_request = True, "", None
        if isinstance(session.parting, ConversationEnded):
            session.parting = None
        if await self.sessions.outbox.reaches(conversation):
            along += self.sessions.outbox.withdrawing(conversation)

    async def stop_runs(self, conversation: Conversation) -> None:
        customer_id, session = conversation.customer_id, await self.sessions.of(conversation)
        held = {each.run_id for each in await self.approvals.find(customer_id, session.approval_ids)}
        for turn in await self.ledger.last(conversation.id, MAX_PAGE_SIZE):
            # With no reply, it is still being answered, or may be tried again.
            if turn.run_id and not turn.reply and turn.run_id not in held:
                with suppress(NotFound):
                    await self.runs.cancel(customer_id, turn.run_id)

    async def release(self, customer: Customer, id: str) -> ConversationStatus:
        conversation, outbox = await self._in_a_channel(customer, id), self.sessions.outbox

        async def release(session: Session, along: list[Statement]) -> None:
            if session.release(now := timestamp(self.clock())):
                along.append(noting(conversation.id, "release", now))
                along += outbox.passing(conversation, "to_agent") if await outbox.reaches(conversation) else []

        return await self._change(conversation, release)

    async def say(self, customer: Customer, id: str, message: OperatorMessage) -> ConversationStatus:
        conversation = await self._in_a_channel(customer, id)
        answer = saying(message.text, language_of(customer.locale)).model_copy(
            update={"is_foreign": True, "by_operator": True}
        )

        async def send(session: Session, along: list[Statement]) -> None:
            if message.request_key:
                session.claim(message.request_key, message.text)
            along += await self.sessions.send(conversation, session, answer)
            if message.silence:
                session.person_request = None
                await self.approvals.void(session, along)
                await self.sessions.silence_agents(conversation, session)
                if await self.sessions.outbox.reaches(conversation):
                    along += self.sessions.outbox.withdrawing(conversation)

        with suppress(AlreadySaid):
            await self.sessions.change(conversation, send)
        return await self.listing.status(conversation)

    async def _in_a_channel(self, customer: Customer, id: str) -> Conversation:
        conversation = await self.conversations.get(customer.id, id)
        if not conversation.channel_id:
            raise Invalid("id: the conversation is in no channel, so it has no turns to take part in")
        return conversation

    async def _change(self, conversation: Conversation, change: Change[None]) -> ConversationStatus:
        await self.sessions.change(conversation, change)
        return await self.listing.status(conversation)
