"""Takes events to their webhooks, signed as Standard Webhooks, until each is accepted or given up."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

import httpx2
import standardwebhooks
import structlog
from pydantic import BaseModel

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Invalid
from atende_engine.core.url_guard import UrlGuard, cause_of
from atende_engine.storage.database import Database, Row, Statement, sql
from atende_engine.storage.jobs import Job, Jobs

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
    """A job only wakes its webhook, which sends one event at a time: a dead endpoint takes one place in the lane."""

    def __init__(self, db: Database, clock: Clock, jobs: Jobs, guard: UrlGuard, find_target: FindTarget) -> None:
        self._db = db
        self._clock = clock
        self._jobs = jobs
        self._guard = guard
        self._find_target = find_target
        self._sending: set[str] = set()
        self._woken: set[str] = set()
        jobs.handle(_JOB, self._wake, at_once=WEBHOOKS_AT_ONCE)

    def add(self, customer_id: str, webhook_id: str, payload: str) -> list[Statement]:
        now = timestamp(self._clock())
        # By SELECT, so that a webhook deleted just now does not undo the change that is being announced.
        insert = sql(
            "INSERT INTO deliveries (id, webhook_id, created_at, due_at, attempts, payload)"
            " SELECT ?, id, ?, ?, 0, ? FROM webhooks WHERE id = ?",
            *(f"msg_{uuid4().hex}", now, now, payload, webhook_id),
        )
        return [insert, self._jobs.enqueue(_JOB, customer_id, webhook_id)]

    async def backlog(self, webhook_id: str) -> Backlog:
        (row,) = await self._db.fetch(
            "SELECT COUNT(*) AS pending, (SELECT last_error FROM deliveries WHERE webhook_id = ? AND attempts > 0"
            " ORDER BY due_at LIMIT 1) AS last_error FROM deliveries WHERE webhook_id = ?",
            *(webhook_id, webhook_id),
        )
        return Backlog(pending=row["pending"], last_error=row["last_error"])

    async def _wake(self, job: Job) -> None:
        webhook_id = job.subject
        self._woken.add(webhook_id)
        if webhook_id in self._sending:
            return
        self._sending.add(webhook_id)
        try:
            while webhook_id in self._woken:
                self._woken.remove(webhook_id)
                async with self._jobs.leases.hold(f"{_JOB}:{webhook_id}"):
                    await self._send_all_due(job.customer_id, webhook_id)
        finally:
            self._sending.remove(webhook_id)

    async def _send_all_due(self, customer_id: str, webhook_id: str) -> None:
        oldest = "SELECT * FROM deliveries WHERE webhook_id = ? AND due_at <= ? ORDER BY due_at LIMIT 1"
        while (due := await self._db.fetch(oldest, webhook_id, timestamp(self._clock()))) and (
            target := await self._find_target(customer_id, webhook_id)
        ):
            failure = await self._post(target, due[0]["id"], due[0]["payload"])
            await self._db.commit(*self._outcome(customer_id, due[0], failure))

    async def _post(self, target: WebhookTarget, id: str, payload: str) -> str | None:
        """Why the endpoint did not accept it, or None."""
        headers = {"content-type": "application/json"} | signed_headers(target.secret, id, self._clock(), payload)
        try:
            async with httpx2.AsyncClient(transport=self._guard.transport(ATTEMPT_SECONDS)) as http:
                response = await http.post(target.url, content=payload, headers=headers)
        except httpx2.HTTPError as error:
            return f"the URL {cause_of(error)}"
        return None if response.is_success else f"the URL answered HTTP {response.status_code}"

    def _outcome(self, customer_id: str, delivery: Row, failure: str | None) -> list[Statement]:
        id, webhook_id, attempts, now = delivery["id"], delivery["webhook_id"], delivery["attempts"], self._clock()
        # An event that waited out an outage of our own still gets its retries.
        given_up = (
            attempts >= len(BACKOFF_SECONDS) and now - datetime.fromisoformat(delivery["created_at"]) >= GIVE_UP_AFTER
        )
        if failure:
            log.warning("webhook.given_up" if given_up else "webhook.failed", webhook=webhook_id, id=id, cause=failure)
        if not failure or given_up:
            return [sql("DELETE FROM deliveries WHERE id = ?", id)]
        due = now + timedelta(seconds=BACKOFF_SECONDS[min(attempts, len(BACKOFF_SECONDS) - 1)])
        postpone = "UPDATE deliveries SET attempts = attempts + 1, due_at = ?, last_error = ? WHERE id = ?"
        return [sql(postpone, timestamp(due), failure, id), self._jobs.enqueue(_JOB, customer_id, webhook_id, at=due)]
