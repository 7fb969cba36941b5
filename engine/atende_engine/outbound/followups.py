"""Follow-ups: messages that become a `followup.due` event at their time."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict, NotFound
from atende_engine.outbound.webhooks import Webhooks
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.storage.tables import Page, Paging, Resource, Table
from atende_engine.tenancy.audience import Audience

Status = Literal["scheduled", "fired", "cancelled", "unheard"]
"""`unheard`: by its time, no webhook listened any more."""

_JOB = "followup"
_ANNOUNCED = {"id", "message", "at", "run_id", "conversation_id", "conversation_key", "ref"}


class Followup(Resource):
    message: str
    at: str
    status: Status = "scheduled"
    run_id: str
    conversation_id: str | None = None
    conversation_key: str | None = None
    ref: str | None = None
    """The end user whom it concerns."""


class FollowupFilter(BaseModel):
    status: Status | None = None


class Followups:
    def __init__(self, db: Database, clock: Clock, jobs: Jobs, webhooks: Webhooks) -> None:
        self._db = db
        self._jobs = jobs
        self._webhooks = webhooks
        self._table = Table(db, clock, "followups", Followup, ["status", "conversation_id", "ref"], "follow-up")
        self._conversations = Table(db, clock, "conversations", Conversation)
        jobs.handle(_JOB, self._fire, at_once=20)

    async def lacks(self, customer_id: str) -> str | None:
        listening = await self._webhooks.listening(customer_id, "followup.due")
        return None if listening else "add a webhook for followup.due at /ai/webhooks"

    async def draft(
        self, audience: Audience, run_id: str, message: str, at: datetime, conversation_key: str | None
    ) -> tuple[Followup, list[Statement]]:
        """A follow-up, and the statements that schedule it. An operator's key may be of a conversation yet to begin."""
        fields = {"message": message, "at": timestamp(at), "run_id": run_id, "ref": audience.ref}
        if conversation_key:
            fields["conversation_key"] = conversation_key
            place = {"channel_id": audience.channel_id, "key": conversation_key}
            conversation = await self._conversations.find(audience.customer.id, **place)
            if audience.end_user and not (conversation and conversation.ref == audience.ref):
                raise NotFound("no such conversation; leave conversationKey out")
            if conversation:
                fields |= {"conversation_id": conversation.id, "ref": conversation.ref}
        followup = self._table.new(audience.customer.id, fields)
        job = self._jobs.enqueue(_JOB, followup.customer_id, followup.id, at=at)
        return followup, [self._table.insert(followup), job]

    async def get(self, customer_id: str, id: str) -> Followup:
        return await self._table.get(customer_id, id)

    async def page(self, customer_id: str, paging: Paging, only: FollowupFilter) -> Page[Followup]:
        return await self._table.page(customer_id, paging, newest_first=True, **only.model_dump(exclude_none=True))

    async def has_fired_since(self, conversation_id: str, since: datetime) -> bool:
        query = "SELECT body FROM followups WHERE conversation_id = ? AND status = 'fired'"
        fired = (Followup.model_validate_json(row["body"]) for row in await self._db.fetch(query, conversation_id))
        return any(followup.updated_at > timestamp(since) for followup in fired)

    async def cancel(self, customer_id: str, id: str) -> Followup:
        followup = await self.get(customer_id, id)
        if followup.status == "scheduled":
            followup = self._table.revised(followup, status="cancelled")
            await self._db.commit(self._table.update(followup))
        if followup.status != "cancelled":
            raise Conflict("the follow-up's time has already come", code="not_scheduled")
        return followup

    async def _fire(self, job: Job) -> None:
        """A job may run twice, but the event commits with the change of status, so it is announced once."""
        followup = await self._table.find(job.customer_id, id=job.subject)
        if followup and followup.status == "scheduled":
            data = followup.model_dump(include=_ANNOUNCED)
            event = await self._webhooks.announce(job.customer_id, "followup.due", data)
            fired = self._table.revised(followup, status="fired" if event else "unheard")
            await self._db.commit(self._table.update(fired), *event)
