"""Removing what is older than a customer's `retention_days`. Every step may be repeated, so replicas need no turns."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import AtendeError
from atende_engine.outbound.followups import Followup
from atende_engine.privacy.removal import Removal
from atende_engine.privacy.scanning import pages, picked
from atende_engine.runs.run import Run
from atende_engine.storage.database import Database, Row, Statement
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.customers import Customers
from atende_engine.turns.approvals import Approval, Approvals
from atende_engine.turns.session import PAUSE_LASTS, Session

FIRST_AFTER_SECONDS = 60
EVERY_SECONDS = 3600

log = structlog.get_logger()


@dataclass(frozen=True)
class Retention:
    db: Database
    clock: Clock
    customers: Customers
    removal: Removal
    approvals: Approvals

    async def work(self) -> None:
        await asyncio.sleep(FIRST_AFTER_SECONDS)
        while True:
            try:
                await self.sweep()
            except AtendeError as error:
                log.error("retention.failed", cause=error.message)
            await asyncio.sleep(EVERY_SECONDS)

    async def sweep(self) -> None:
        paging = Paging()
        while True:
            page = await self.customers.page(paging)
            for customer in page.data:
                if customer.retention_days:
                    await self._sweep(customer.id, self.clock() - timedelta(days=customer.retention_days))
            if not page.next_page_token:
                return
            paging = Paging(page_token=page.next_page_token)

    async def _sweep(self, customer_id: str, moment: datetime) -> None:
        cutoff, now = timestamp(moment), timestamp(self.clock())

        def is_old_run(row: Row) -> bool:
            run = Run.model_validate_json(row["body"])
            # A question that an operator approved late is open for that much longer.
            limit = timestamp(moment - PAUSE_LASTS) if run.question and run.channel_id else cutoff
            return bool(row["lease_until"] <= now and run.updated_at < limit)

        def is_old_approval(row: Row) -> bool:
            approval = Approval.model_validate_json(row["body"])
            return approval.is_carried_out or (approval.status in ("pending", "voided") and not _is_promised(approval))

        def is_old_followup(row: Row) -> bool:
            """A reminder is as old as its time, however long before that its record was made."""
            followup = Followup.model_validate_json(row["body"])
            last = max(followup.at, followup.created_at) if followup.record_id else followup.created_at
            return followup.status != "scheduled" and last < cutoff

        def is_old_session(row: Row) -> bool:
            session = Session.model_validate_json(row["body"])
            return session.updated_at < cutoff and not session.is_with_a_person(now)

        await self._expire_requests(customer_id, cutoff)
        await self._delete_resources("approvals", is_old_approval, customer_id, cutoff)
        await self._delete_resources("sessions", is_old_session, customer_id, cutoff)
        await self._delete_resources("followups", is_old_followup, customer_id, cutoff)
        await self._delete_resources("runs", is_old_run, customer_id, cutoff)
        async for rows in pages(self.db, "conversations", "customer_id = ? AND created_at < ?", customer_id, cutoff):
            for row in rows:
                await self.removal.delete_history(customer_id, row["id"], cutoff)
        await self.removal.delete_rows(
            customer_id, "unanswered_questions", "customer_id = ? AND created_at < ?", customer_id, cutoff
        )
        await self._delete_days(customer_id, moment.date().isoformat())
        tests = "router_id IN (SELECT id FROM routers WHERE customer_id = ?) AND created_at < ?"
        await self.removal.delete_rows(customer_id, "router_tests", tests, customer_id, cutoff)

    async def _expire_requests(self, customer_id: str, cutoff: str) -> None:
        """They are deleted once the person has been told."""
        old = "customer_id = ? AND status = 'pending' AND created_at < ?"
        async for rows in pages(self.db, "approvals", old, customer_id, cutoff):
            for approval in await picked(rows, lambda row: Approval.model_validate_json(row["body"])):
                if _is_promised(approval):
                    await self.approvals.expire(approval)

    async def _delete_resources(self, table: str, is_old: Callable[[Row], bool], customer_id: str, cutoff: str) -> None:
        """One that changes meanwhile stays."""
        async for rows in pages(self.db, table, "customer_id = ? AND created_at < ?", customer_id, cutoff):
            if old := await picked(rows, lambda row: (row["id"], row["revision"]) if is_old(row) else None):
                keys = (
                    [await self.removal.key_tombstones(customer_id, [id for id, _ in old])] if table == "runs" else []
                )
                await self.db.commit(
                    customer_id, Statement(f"DELETE FROM {table} WHERE id = ? AND revision = ?", old), *keys
                )

    async def _delete_days(self, customer_id: str, before: str) -> None:
        days = "conversation_days WHERE customer_id = ? AND day"
        for row in await self.db.fetch(f"SELECT DISTINCT day FROM {days} < ?", customer_id, before):
            await self.db.commit(customer_id, Statement(f"DELETE FROM {days} = ?", [(customer_id, row["day"])]))


def _is_promised(approval: Approval) -> bool:
    """Whether the person was told that they would hear how it ends, and it has not ended."""
    return approval.status == "pending" and approval.rule is not None
