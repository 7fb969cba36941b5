"""Takes events to their webhooks, signed as Standard Webhooks, until each is accepted or given up."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

import httpx2
import standardwebhooks
import structlog
from pydantic import BaseModel

from atende_engine.conversations.conversations import Delivery, marking
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Invalid
from atende_engine.core.url_guard import UrlGuard, cause_of
from atende_engine.storage.database import Database, Row, Statement, sql
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.tenancy.deletions import NOT_OF_DELETED_CUSTOMER

ATTEMPT_SECONDS = 15
BACKOFF_SECONDS = (1, 5, 30, 120, 600, 3600, 4 * 3600)
"""The waits between attempts. The last one repeats."""
GIVE_UP_AFTER = timedelta(days=3)
WEBHOOKS_AT_ONCE = 200

_JOB = "webhook"

log = structlog.get_logger()


def signed_headers(secret: str, id: str, now: datetime, payload: str) -> dict[str, str]:
    """A `whsec_` secret holds its key in base64, as the standard has it. Any other is itself the key."""
    try:
        signer = standardwebhooks.Webhook(secret if secret.startswith("whsec_") else secret.encode())
    except (ValueError, standardwebhooks.webhooks.EmptyWebhookSecretError):
        raise Invalid("a signing secret that starts with whsec_ must go on in base64") from None
    return {
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(id, now, payload),
    }


class WebhookTarget(NamedTuple):
    url: str
    secret: str


class Backlog(BaseModel):
    pending: int
    last_error: str | None


FindTarget = Callable[[str, str], Awaitable[WebhookTarget | None]]
"""From a customer's id and a webhook's."""


class Outbox:
    """Each webhook has one job, which sends one event at a time: a dead endpoint takes one place in the lane."""

    def __init__(self, db: Database, clock: Clock, jobs: Jobs, guard: UrlGuard, find_target: FindTarget) -> None:
        self._db = db
        self._clock = clock
        self._jobs = jobs
        self._guard = guard
        self._find_target = find_target
        jobs.handle(_JOB, self._send_due, at_once=WEBHOOKS_AT_ONCE)

    def add(self, customer_id: str, webhook_id: str, payload: str, message_id: str | None) -> list[Statement]:
        now = timestamp(self._clock())
        # By SELECT, so that a webhook deleted just now does not undo the change that is being announced.
        insert = sql(
            "INSERT INTO deliveries (id, webhook_id, created_at, due_at, attempts, payload, message_id)"
            " SELECT ?, id, ?, ?, 0, ?, ? FROM webhooks WHERE id = ?",
            *(f"msg_{uuid4().hex}", now, now, payload, message_id, webhook_id),
        )
        return [insert, self._jobs.wake(_JOB, customer_id, webhook_id)]

    def abandoning(self, webhook_id: str) -> Statement:
        """For a webhook that is being deleted, with its events."""
        return sql(
            "UPDATE messages SET delivery = 'failed', delivery_reason = 'the webhook was deleted'"
            " WHERE delivery = 'pending' AND id IN (SELECT message_id FROM deliveries WHERE webhook_id = ?)",
            webhook_id,
        )

    async def backlog(self, webhook_id: str) -> Backlog:
        (row,) = await self._db.fetch(
            "SELECT COUNT(*) AS pending, (SELECT last_error FROM deliveries WHERE webhook_id = ? AND attempts > 0"
            " ORDER BY due_at LIMIT 1) AS last_error FROM deliveries WHERE webhook_id = ?",
            *(webhook_id, webhook_id),
        )
        return Backlog(pending=row["pending"], last_error=row["last_error"])

    async def _send_due(self, job: Job) -> datetime | None:
        oldest = f"SELECT * FROM deliveries WHERE webhook_id = ? AND {NOT_OF_DELETED_CUSTOMER} ORDER BY due_at LIMIT 1"
        while (rows := await self._db.fetch(oldest, job.subject, job.customer_id)) and (
            target := await self._find_target(job.customer_id, job.subject)
        ):
            if (due := datetime.fromisoformat(rows[0]["due_at"])) > self._clock():
                return due
            failure = await self._post(target, rows[0]["id"], rows[0]["payload"])
            await self._db.commit(job.customer_id, *self._outcome(rows[0], failure))
        return None

    async def _post(self, target: WebhookTarget, id: str, payload: str) -> str | None:
        """Why the endpoint did not accept it, or None."""
        headers = {"content-type": "application/json"} | signed_headers(target.secret, id, self._clock(), payload)
        try:
            async with httpx2.AsyncClient(transport=self._guard.transport(ATTEMPT_SECONDS)) as http:
                response = await http.post(target.url, content=payload, headers=headers)
        except httpx2.HTTPError as error:
            return f"the URL {cause_of(error)}"
        return None if response.is_success else f"the URL answered HTTP {response.status_code}"

    def _outcome(self, delivery: Row, failure: str | None) -> list[Statement]:
        id, webhook_id, attempts, now = delivery["id"], delivery["webhook_id"], delivery["attempts"], self._clock()
        # An event that waited out an outage of our own still gets its retries.
        given_up = (
            attempts >= len(BACKOFF_SECONDS) and now - datetime.fromisoformat(delivery["created_at"]) >= GIVE_UP_AFTER
        )
        if failure:
            log.warning("webhook.given_up" if given_up else "webhook.failed", webhook=webhook_id, id=id, cause=failure)
        state: Delivery = "sent" if not failure else "failed" if given_up else "pending"
        shown = [marking(delivery["message_id"], state, failure)] if delivery["message_id"] else []
        if not failure or given_up:
            return [sql("DELETE FROM deliveries WHERE id = ?", id), *shown]
        due = now + timedelta(seconds=BACKOFF_SECONDS[min(attempts, len(BACKOFF_SECONDS) - 1)])
        postpone = "UPDATE deliveries SET attempts = attempts + 1, due_at = ?, last_error = ? WHERE id = ?"
        return [sql(postpone, timestamp(due), failure, id), *shown]
