"""Follow-ups: messages that become a `followup.due` event at their time, and that a connector may deliver."""

from datetime import datetime
from typing import Literal, Protocol, Self

from pydantic import BaseModel

from atende_engine.conversations.conversations import Conversation, Conversations, NewMessage
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict, Invalid, NotFound
from atende_engine.outbound.webhooks import Webhooks
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.storage.tables import Condition, Page, Paging, Resource, Table
from atende_engine.tenancy.audience import Audience

MAX_FOUND = 50

Status = Literal["scheduled", "fired", "cancelled", "unheard"]
"""`unheard`: by its time, no webhook listened, and it was shown in no conversation."""

_JOB = "followup"
_ADD_A_WEBHOOK = "add a webhook for followup.due at /ai/webhooks"
_IS_SHOWN = """NOT EXISTS (SELECT 1 FROM records WHERE records.id = followups.record_id
    AND (SELECT is_deleted FROM collections WHERE customer_id = records.customer_id AND id = records.collection) = 1)"""
"""A deleted collection's reminders keep their rows until their records are removed."""
_UNANNOUNCED = {"customer_id", "revision", "created_at", "updated_at", "status", "is_for_owner"}


class Followup(Resource):
    message: str
    at: str
    status: Status = "scheduled"
    run_id: str | None = None
    """None for a record's reminder."""
    conversation_id: str | None = None
    conversation_key: str | None = None
    ref: str | None = None
    """The end user whom it concerns."""
    channel_id: str | None = None
    collection: str | None = None
    record_id: str | None = None
    is_for_owner: bool = False
    """Whether its end user, or its record's owner, may see it. What an operator schedules about them is not theirs."""

    def within(self, conversation: Conversation | None) -> Self:
        if not conversation:
            return self
        place = {"conversation_id": conversation.id, "conversation_key": conversation.key}
        return self.model_copy(update=place | {"ref": conversation.ref, "channel_id": conversation.channel_id or None})


class FollowupFilter(BaseModel):
    status: Status | None = None


class Courier(Protocol):
    """Takes messages to people through their channels' connectors."""

    async def serves(self, customer_id: str) -> bool: ...

    async def reaches(self, conversation: Conversation) -> bool: ...

    async def tell(self, conversation: Conversation, said: NewMessage) -> list[Statement]: ...


class Followups:
    def __init__(
        self, db: Database, clock: Clock, jobs: Jobs, webhooks: Webhooks, history: Conversations, courier: Courier
    ) -> None:
        self._clock = clock
        self._history = history
        self._courier = courier
        self._db = db
        self._jobs = jobs
        self._webhooks = webhooks
        self.table = Table(db, clock, "followups", Followup, ["status", "conversation_id", "ref"], "follow-up")
        self._conversations = Table(db, clock, "conversations", Conversation)
        jobs.handle(_JOB, self._fire, at_once=20)

    async def lacks(self, customer_id: str) -> str | None:
        is_heard = await self._webhooks.listening(customer_id, "followup.due") or await self._courier.serves(
            customer_id
        )
        return None if is_heard else _ADD_A_WEBHOOK

    async def draft(
        self, audience: Audience, run_id: str, message: str, at: datetime, conversation_key: str | None
    ) -> tuple[Followup, list[Statement]]:
        """A follow-up, and the statements that schedule it. An operator's key may be of a conversation yet to begin."""
        fields = {"message": message, "at": timestamp(at), "run_id": run_id, "ref": audience.ref}
        conversation = None
        if conversation_key:
            place = {"channel_id": audience.channel_id, "key": conversation_key}
            conversation = await self._conversations.find(audience.customer.id, **place)
            if audience.end_user and not (conversation and conversation.ref == audience.ref):
                raise NotFound("no such conversation; leave conversationKey out")
        whose = {"conversation_key": conversation_key, "is_for_owner": bool(audience.end_user)}
        followup = self.table.new(audience.customer.id, fields | whose).within(conversation)
        is_heard = await self._webhooks.listening(audience.customer.id, "followup.due")
        if not (is_heard or await self._is_for_connector(followup, conversation)):
            raise Invalid(f"nobody would get this follow-up; {_ADD_A_WEBHOOK}")
        job = self._jobs.enqueue(_JOB, followup.customer_id, followup.id, at=at)
        return followup, [self.table.insert(followup), job]

    async def get(self, customer_id: str, id: str) -> Followup:
        if found := (await self.table.page(customer_id, Paging(), Condition(_IS_SHOWN, ()), id=id)).data:
            return found[0]
        raise NotFound("no such follow-up")

    async def page(self, customer_id: str, paging: Paging, only: FollowupFilter) -> Page[Followup]:
        columns = only.model_dump(exclude_none=True)
        return await self.table.page(customer_id, paging, Condition(_IS_SHOWN, ()), newest_first=True, **columns)

    async def coming(self, audience: Audience, lead_id: str | None, id: str | None = None) -> list[Followup]:
        """An end user's own, soonest first, or the newest of everybody's for the operator. `id` asks for one."""
        query = f"SELECT body FROM followups WHERE customer_id = ? AND status = 'scheduled' AND {_IS_SHOWN}"
        args = [audience.customer.id]
        if id is not None:
            query, args = f"{query} AND id = ?", [*args, id]
        if audience.end_user:
            owned = "record_id IN (SELECT id FROM records WHERE lead_id = ?)"
            query = f"{query} AND ref = ? UNION ALL {query} AND {owned}"
            rows = await self._db.fetch(query, *args, audience.ref, *args, lead_id)
        else:
            rows = await self._db.fetch(f"{query} ORDER BY created_at DESC LIMIT {MAX_FOUND + 1}", *args)
        found = sorted((Followup.model_validate_json(row["body"]) for row in rows), key=lambda each: each.at)
        return [each for each in found if _may_see(audience, each)]

    def cancelling(self, followup: Followup) -> Statement:
        return self.table.update(self.table.revised(followup, status="cancelled"))

    async def firing(self, followup: Followup, *, is_said: bool = False) -> list[Statement]:
        """A job may run twice, but the event commits with the change of status, so it is announced once."""
        data = followup.model_dump(exclude=_UNANNOUNCED)
        event = await self._webhooks.announce(followup.customer_id, "followup.due", data)
        fired = self.table.revised(followup, status="fired" if event or is_said else "unheard")
        return [self.table.update(fired), *event]

    async def saying(self, conversation: Conversation, followup: Followup) -> list[Statement]:
        """All that reaches the person, to commit with the firing. Others may have written a record's fields."""
        said = NewMessage("agent", followup.message, is_foreign=True)
        reminded = sql(
            "UPDATE conversations SET reminded_at = ? WHERE id = ?", timestamp(self._clock()), conversation.id
        )
        if await self._courier.reaches(conversation):
            return [*await self._courier.tell(conversation, said), reminded]
        return [*self._history.append(conversation, [said]), reminded]

    async def has_fired_since(self, conversation_id: str, since: datetime) -> bool:
        reminded = "SELECT id FROM conversations WHERE id = ? AND reminded_at > ?"
        if await self._db.fetch(reminded, conversation_id, timestamp(since)):
            return True
        query = "SELECT body FROM followups WHERE conversation_id = ? AND status = 'fired'"
        fired = (Followup.model_validate_json(row["body"]) for row in await self._db.fetch(query, conversation_id))
        return any(followup.updated_at > timestamp(since) for followup in fired)

    async def cancel(self, customer_id: str, id: str) -> Followup:
        followup = await self.get(customer_id, id)
        if followup.status == "scheduled":
            followup = self.table.revised(followup, status="cancelled")
            await self._db.commit(customer_id, self.table.update(followup))
        if followup.status != "cancelled":
            raise Conflict("the follow-up's time has already come", code="not_scheduled")
        return followup

    async def _fire(self, job: Job) -> None:
        if followup := await self.table.find(job.customer_id, id=job.subject, status="scheduled"):
            conversation = await self._conversations.find(job.customer_id, id=followup.conversation_id)
            goes_out = await self._is_for_connector(followup, conversation)
            said = await self.saying(conversation, followup) if conversation and goes_out else []
            await self._db.commit(
                job.customer_id, *await self.firing(followup.within(conversation), is_said=goes_out), *said
            )

    async def _is_for_connector(self, followup: Followup, conversation: Conversation | None) -> bool:
        return bool(followup.is_for_owner and conversation and await self._courier.reaches(conversation))


def _may_see(audience: Audience, followup: Followup) -> bool:
    """A ref means something only within one channel."""
    is_here = bool(followup.record_id) or (followup.channel_id or "") == audience.channel_id
    return not audience.end_user or (followup.is_for_owner and is_here)
