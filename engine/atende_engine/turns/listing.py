"""Conversations as an operator sees them: who each is with, who waits, and in which order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel, Field

from atende_engine.conversations.conversations import Conversation, Conversations, History, Message, Order
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Invalid
from atende_engine.records.known_leads import KnownLead, known_leads
from atende_engine.search.conversations import ConversationSearch
from atende_engine.storage.database import Database
from atende_engine.storage.tables import MAX_PAGE_SIZE, Page, Paging
from atende_engine.tenancy.customers import Customers
from atende_engine.turns.ledger import Ledger, Turn
from atende_engine.turns.session import Session
from atende_engine.turns.sessions import Sessions

PREVIEW_CHARACTERS = 200


class ConversationFilter(BaseModel):
    key: str | None = None
    needs_person: bool = False
    order_by: Order | Literal["waiting_since"] = "created_at"
    q: str = Field(default="", max_length=200)


class ConversationStatus(Conversation):
    status: Literal["with_agent", "handed_off", "taken_over"]
    agent_id: str | None
    handoff_until: str | None
    person_requested_at: str | None
    handoff_reason: str | None
    waiting_since: str | None
    approval_id: str | None
    approval_ids: list[str]
    phone: str | None


class ListedConversation(ConversationStatus):
    last_message: Message | None


class ConversationPage(Page[ListedConversation]):
    waiting_count: int


class ConversationDetail(ConversationStatus, History):
    turns: list[Turn]


@dataclass(frozen=True)
class Listing:
    db: Database
    clock: Clock
    customers: Customers
    conversations: Conversations
    sessions: Sessions
    ledger: Ledger
    search: ConversationSearch

    async def page(self, customer_id: str, paging: Paging, only: ConversationFilter) -> ConversationPage:
        page = await self._found(customer_id, paging, only)
        last = await self.conversations.last_of_each([each.id for each in page.data])
        return ConversationPage(
            data=[
                ListedConversation(**dict(each), last_message=_preview(last.get(each.id)))
                for each in await self._statuses(customer_id, page.data)
            ],
            next_page_token=page.next_page_token,
            waiting_count=await self.sessions.count_waiting(customer_id),
        )

    async def read(self, customer_id: str, id: str, paging: Paging) -> ConversationDetail:
        history = await self.conversations.history(customer_id, id, paging)
        turns = await self.ledger.last(id, min(paging.page_size, MAX_PAGE_SIZE))
        return ConversationDetail(**dict(history) | dict(await self.status(history)), turns=turns)

    async def status(self, conversation: Conversation) -> ConversationStatus:
        [status] = await self._statuses(conversation.customer_id, [conversation])
        return status

    async def _found(self, customer_id: str, paging: Paging, only: ConversationFilter) -> Page[Conversation]:
        if only.order_by == "waiting_since" and not only.needs_person:
            raise Invalid("order_by: waiting_since goes with needs_person=true")
        few = [] if only.key is None else [self.conversations.keyed(customer_id, only.key)]
        if query := only.q.replace("\0", " ").strip():
            few.append(await self.search.matching(await self.customers.get(customer_id), query))
        if only.order_by == "waiting_since":
            queue = await self.sessions.queue(customer_id, paging, *few)
            found = await self.conversations.among(customer_id, [each.id for each in queue.data])
            return Page(data=found, next_page_token=queue.next_page_token)
        few += [self.sessions.needing_a_person(customer_id)] if only.needs_person else []
        return await self.conversations.page(customer_id, paging, None, *few, by=only.order_by)

    async def _statuses(self, customer_id: str, conversations: Sequence[Conversation]) -> list[ConversationStatus]:
        sessions, now = await self.sessions.of_each(customer_id, conversations), timestamp(self.clock())
        leads = await known_leads(self.db, await self.customers.get(customer_id), conversations)
        return [
            _status(each, session, leads.get(each.id, KnownLead()), now)
            for each, session in zip(conversations, sessions, strict=True)
        ]


def _preview(last: Message | None) -> Message | None:
    return replace(last, text=last.text[:PREVIEW_CHARACTERS], parts=[]) if last else None


def _status(conversation: Conversation, session: Session, lead: KnownLead, now: str) -> ConversationStatus:
    is_handed_off, request = not session.is_taken_over and session.is_with_a_person(now), session.person_request
    return ConversationStatus(
        **dict(conversation) | {"user_name": conversation.user_name or lead.name},
        status="taken_over" if session.is_taken_over else "handed_off" if is_handed_off else "with_agent",
        agent_id=session.agent_id,
        handoff_until=session.handoff_until if is_handed_off and session.handoff_until > now else None,
        person_requested_at=request.since if request else None,
        handoff_reason=request.reason if request else None,
        waiting_since=session.waiting_since,
        approval_id=next(reversed(session.approval_ids), None),
        approval_ids=session.approval_ids,
        phone=(conversation.end_user.phone if conversation.end_user else None) or lead.phone,
    )
