"""Where a lead was last talked to."""

import asyncio
from collections.abc import Sequence

from atende_engine.conversations.conversations import Conversation
from atende_engine.records.contacts import KINDS
from atende_engine.records.identity import Identity, vouched
from atende_engine.storage.database import Database, Row, Statement, Value
from atende_engine.tenancy.customers import Customer

_SELECT = "SELECT id, body, last_message_at FROM conversations"
_TIED = f"""{_SELECT} JOIN lead_refs USING (customer_id, channel_id, ref)
    WHERE lead_id = ? ORDER BY last_message_at DESC, id DESC LIMIT 1"""
_BEHIND = "SELECT revision, body FROM conversations WHERE customer_id = ? AND contacts_revision <> revision LIMIT 200"
_NOTE = f"UPDATE conversations SET {' = ?, '.join(KINDS)} = ?, contacts_revision = ? WHERE id = ?"


async def latest_conversation(db: Database, customer: Customer, lead_id: str) -> Conversation | None:
    """Of an end user who would be taken for this lead now, and so may read its records."""
    while behind := await db.fetch(_BEHIND, customer.id):
        await db.commit(await asyncio.to_thread(_noting_contacts, customer, behind))
    identity = Identity(db)
    rows = list(await db.fetch(_TIED, lead_id))
    # Somebody who has never written a record is tied to no lead, and is known by their vouched contacts alone.
    for kind, value in (await identity.contacts_of(lead_id))[lead_id]:
        query = f"{_SELECT} WHERE customer_id = ? AND {kind} = ? AND message_count > 0"
        rows += await db.fetch(query, customer.id, value)
    for row in sorted(rows, key=lambda row: (row["last_message_at"], row["id"]), reverse=True):
        conversation = Conversation.model_validate_json(row["body"])
        if (owner := conversation.owner(customer)) and (await identity.match(owner)).lead_id == lead_id:
            return conversation
    return None


def _noting_contacts(customer: Customer, rows: Sequence[Row]) -> Statement:
    """Here and not in a turn, so that only customers with reminders pay, and once for each conversation."""
    notes: list[Sequence[Value]] = []
    for row in rows:
        conversation = Conversation.model_validate_json(row["body"])
        contacts = dict(vouched(owner)) if (owner := conversation.owner(customer)) else {}
        notes.append((*map(contacts.get, KINDS), row["revision"], conversation.id))
    return Statement(_NOTE, notes)
