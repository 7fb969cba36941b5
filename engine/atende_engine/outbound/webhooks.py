"""Webhooks: where a customer wants to hear of events."""

import secrets
from base64 import b64encode
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from pydantic_core import to_json

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json, NotBlank
from atende_engine.core.url_guard import UrlGuard
from atende_engine.outbound.outbox import Backlog, Outbox, WebhookTarget
from atende_engine.records.store import RecordChanged
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.secrets import Vault

MAX_WEBHOOKS = 10

EventType = Literal["followup.due", "message.outbound", "handoff.requested", "approval.requested", "record.changed"]


class NewWebhook(BaseModel):
    url: Annotated[str, Field(max_length=2000), NotBlank]
    events: list[EventType] = Field(min_length=1, max_length=20)


class WebhookChange(NewWebhook, Revision):
    pass


class Webhook(NewWebhook, Resource):
    sealed_secret: str = Field(repr=False)


class IssuedWebhook(Webhook):
    secret: str = Field(repr=False)


class WebhookWithBacklog(Webhook, Backlog):
    pass


class Webhooks:
    def __init__(self, db: Database, clock: Clock, jobs: Jobs, vault: Vault, guard: UrlGuard) -> None:
        self._db = db
        self._vault = vault
        self._guard = guard
        self._table = Table(db, clock, "webhooks", Webhook, cached=True)
        self._outbox = Outbox(db, clock, jobs, guard, self._target)

    async def create(self, customer_id: str, new: NewWebhook) -> IssuedWebhook:
        await self._guard.check(new.url, "url")
        if len(await self._table.all(customer_id)) >= MAX_WEBHOOKS:
            raise Invalid(f"a customer has at most {MAX_WEBHOOKS} webhooks; delete one first")
        secret = f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"
        webhook = self._table.new(customer_id, {**dict(new), "sealed_secret": self._vault.seal(secret)})
        await self._db.commit(customer_id, self._table.insert(webhook))
        return IssuedWebhook(**dict(webhook), secret=secret)

    async def get(self, customer_id: str, id: str) -> WebhookWithBacklog:
        webhook = await self._table.get(customer_id, id)
        return WebhookWithBacklog(**dict(webhook), **dict(await self._outbox.backlog(id)))

    async def page(self, customer_id: str, paging: Paging) -> Page[Webhook]:
        return await self._table.page(customer_id, paging)

    async def replace(self, customer_id: str, id: str, change: WebhookChange) -> Webhook:
        webhook = self._table.revised(await self._table.get(customer_id, id), change)
        await self._guard.check(webhook.url, "url")
        await self._db.commit(customer_id, self._table.update(webhook))
        return webhook

    async def delete(self, customer_id: str, id: str) -> None:
        await self._db.commit(customer_id, self._outbox.abandoning(id), self._table.delete(customer_id, id))

    async def listening(self, customer_id: str, type: EventType) -> list[Webhook]:
        """Costs no query."""
        return [webhook for webhook in await self._table.all(customer_id) if type in webhook.events]

    async def announce(
        self, customer_id: str, type: EventType, data: Json, message_id: str | None = None
    ) -> list[Statement]:
        """Statements that send an event, to commit with the change that it tells of. None if nobody listens.

        The message that it carries, if any, shows how its delivery goes.
        """
        return [
            statement
            for webhook in await self.listening(customer_id, type)
            for statement in self._outbox.add(
                customer_id, webhook.id, to_json({"type": type, "data": data}).decode(), message_id
            )
        ]

    async def announce_record(self, change: RecordChanged) -> list[Statement]:
        """It names the record and holds none of its fields, so what waits to be delivered is nobody's personal data."""
        data = {"collection": change.collection, "operation": change.operation, "record_id": change.record_id}
        return await self.announce(change.customer_id, "record.changed", data)

    async def _target(self, customer_id: str, id: str) -> WebhookTarget | None:
        webhook = await self._table.find(customer_id, id=id)
        return WebhookTarget(webhook.url, self._vault.unseal(webhook.sealed_secret)) if webhook else None
