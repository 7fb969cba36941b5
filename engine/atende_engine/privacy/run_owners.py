"""The columns by which a run is found from its person. They are filled afterwards, so that no run waits for them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import structlog
from pydantic import BaseModel

from atende_engine.core.errors import AtendeError
from atende_engine.privacy.scanning import PAGE
from atende_engine.records.contacts import KINDS, contacts_in
from atende_engine.storage.database import Database, Row, Statement, Value, places
from atende_engine.tenancy.audience import EndUser
from atende_engine.tenancy.customers import Customer, Customers

EVERY_SECONDS = 60

_PERSONAL = ("channel_id", "ref", "user_name", *KINDS)
NOBODYS = f"{' = NULL, '.join(_PERSONAL)} = NULL, is_operators = 0, noted_revision = ?"
"""What to set on a run that is blanked, with its new revision."""

# A run that was blanked meanwhile has a later `noted_revision`, and does not get its person back.
_NOTE = f"""UPDATE runs SET {" = ?, ".join(_PERSONAL)} = ?, is_operators = ?, noted_revision = ?
    WHERE id = ? AND noted_revision < ?"""

log = structlog.get_logger()


class _Ownership(BaseModel):
    """Whose a stored run is, read without the rest of it."""

    end_user: EndUser | None = None
    channel_id: str = ""
    conversation_id: str | None = None


@dataclass(frozen=True)
class RunOwners:
    db: Database
    customers: Customers

    async def work(self) -> None:
        """Keeps the notes nearly up to date, so that an erasure has few left to make."""
        query = """SELECT id FROM customers WHERE is_deleted = 0
            AND EXISTS (SELECT 1 FROM runs WHERE customer_id = customers.id AND noted_revision <> runs.revision)"""
        while True:
            await asyncio.sleep(EVERY_SECONDS)
            try:
                for row in await self.db.fetch(query):
                    await note_runs(self.db, await self.customers.get(row["id"]))
            except AtendeError as error:
                log.error("runs.unnoted", cause=error.message)


async def note_runs(db: Database, customer: Customer) -> None:
    # Only those that are behind now: new ones may come as fast as they are noted.
    waiting = await db.fetch("SELECT id FROM runs WHERE customer_id = ? AND noted_revision <> revision", customer.id)
    for start in range(0, len(waiting), PAGE):
        ids = [row["id"] for row in waiting[start : start + PAGE]]
        rows = await db.fetch(f"SELECT id, revision, body FROM runs WHERE id IN ({places(ids)})", *ids)
        await db.commit(customer.id, await asyncio.to_thread(_noting, customer, rows))


def _noting(customer: Customer, rows: Sequence[Row]) -> Statement:
    notes: list[Sequence[Value]] = []
    for row in rows:
        run = _Ownership.model_validate_json(row["body"])
        user = dict(run.end_user or {})
        contacts = dict(contacts_in(user, customer.locale))
        is_operators = not user or bool(run.channel_id and not run.conversation_id)  # The second is an agent's test.
        person = run.channel_id, user.get("ref"), user.get("name"), *map(contacts.get, KINDS)
        notes.append((*person, int(is_operators), row["revision"], row["id"], row["revision"]))
    return Statement(_NOTE, notes)
