"""What a person on the business's side does in a channel's conversation."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from atende_engine.channels.jelou import ConversationEnded
from atende_engine.conversations.conversations import Conversation, Conversations, History, Message, Order
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Invalid, NotFound
from atende_engine.core.language import language_of
from atende_engine.core.types import Key
from atende_engine.runs.runs import Runs
from atende_engine.storage.database import Statement
from atende_engine.storage.tables import MAX_PAGE_SIZE, Page, Paging
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.approvals import Approvals, OperatorText
from atende_engine.turns.ledger import Ledger, Turn
from atende_engine.turns.replies import saying
from atende_engine.turns.sessions import AlreadySaid, Change, Session, Sessions

PREVIEW_CHARACTERS = 200


class OperatorMessage(BaseModel):
    text: OperatorText
    request_key: Key | None = None
    silence: bool = True


class ConversationFilter(BaseModel):
    key: str | None = None
    needs_person: bool = False
    order_by: Order = "created_at"


class ConversationStatus(Conversation):
    status: Literal["with_agent", "handed_off", "taken_over"]
    agent_id: str | None
    handoff_until: str | None
    person_requested_at: str | None
    handoff_reason: str | None
    approval_id: str | None
    approval_ids: list[str]
    user_name: str | None


class ListedConversation(ConversationStatus):
    last_message: Message | None


class ConversationDetail(ConversationStatus, History):
    turns: list[Turn]


@dataclass(frozen=True)
class OperatorActions:
    clock: Clock
    conversations: Conversations
    sessions: Sessions
    approvals: Approvals
    ledger: Ledger
    runs: Runs

    async def page(self, customer_id: str, paging: Paging, only: ConversationFilter) -> Page[ListedConversation]:
        conditions = [self.sessions.needing_a_person(customer_id)] if only.needs_person else []
        page = await self.conversations.page(customer_id, paging, only.key, *conditions, by=only.order_by)
        return Page(data=[await self._listed(each) for each in page.data], next_page_token=page.next_page_token)

    async def read(self, customer_id: str, id: str, paging: Paging) -> ConversationDetail:
        history = await self.conversations.history(customer_id, id, paging)
        turns = await self.ledger.last(id, min(paging.page_size, MAX_PAGE_SIZE))
        return ConversationDetail(**dict(history) | dict(await self._status(history)), turns=turns)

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
            if session.release(timestamp(self.clock())) and await outbox.reaches(conversation):
                along += outbox.passing(conversation, "to_agent")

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
                await self.sessions.silence_agents(conversation, session)
                if await self.sessions.outbox.reaches(conversation):
                    along += self.sessions.outbox.withdrawing(conversation)

        with suppress(AlreadySaid):
            await self.sessions.change(conversation, send)
        return await self._status(conversation)

    async def _in_a_channel(self, customer: Customer, id: str) -> Conversation:
        conversation = await self.conversations.get(customer.id, id)
        if not conversation.channel_id:
            raise Invalid("id: the conversation is in no channel, so it has no turns to take part in")
        return conversation

    async def _change(self, conversation: Conversation, change: Change[None]) -> ConversationStatus:
        await self.sessions.change(conversation, change)
        return await self._status(conversation)

    async def _listed(self, conversation: Conversation) -> ListedConversation:
        last = next(iter(await self.conversations.last(conversation, 1)), None)
        preview = replace(last, text=last.text[:PREVIEW_CHARACTERS], parts=[]) if last else None
        return ListedConversation(**dict(await self._status(conversation)), last_message=preview)

    async def _status(self, conversation: Conversation) -> ConversationStatus:
        session, now = await self.sessions.of(conversation), timestamp(self.clock())
        is_handed_off, request = not session.is_taken_over and session.is_with_a_person(now), session.open_request(now)
        return ConversationStatus(
            **dict(conversation),
            status="taken_over" if session.is_taken_over else "handed_off" if is_handed_off else "with_agent",
            agent_id=session.agent_id,
            handoff_until=session.handoff_until if is_handed_off and session.handoff_until > now else None,
            person_requested_at=request.since if request else None,
            handoff_reason=request.reason if request else None,
            approval_id=next(reversed(session.approval_ids), None),
            approval_ids=session.approval_ids,
            user_name=conversation.end_user.name if conversation.end_user else None,
        )
