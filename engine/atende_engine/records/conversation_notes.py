"""The columns by which a conversation is found from its person. They are filled when needed, and not in a turn."""

import asyncio
import re
from collections.abc import Sequence

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.words import words
from atende_engine.records.contacts import KINDS
from atende_engine.records.identity import vouched
from atende_engine.storage.database import Database, Row, Statement, Value
from atende_engine.tenancy.customers import Customer

BATCH = 500

_BEHIND = "SELECT id, revision, body FROM conversations WHERE customer_id = ? AND contacts_revision <> revision LIMIT ?"
_NEWEST_BEHIND = """SELECT id, revision, body FROM (
    SELECT * FROM conversations WHERE customer_id = ? ORDER BY last_message_at DESC, id DESC LIMIT ?
) AS newest WHERE contacts_revision <> revision"""
_NOTE = f"UPDATE conversations SET {' = ?, '.join(KINDS)} = ?, search_text = ?, contacts_revision = ? WHERE id = ?"


async def bring_notes_up_to_date(db: Database, customer: Customer) -> None:
    while await note_some(db, customer):
        pass


async def note_some(db: Database, customer: Customer) -> bool:
    """Notes a batch, the latest to speak before the rest, and tells whether more may be left."""
    behind = await db.fetch(_BEHIND, customer.id, BATCH)
    if has_more := len(behind) == BATCH:
        behind = await db.fetch(_NEWEST_BEHIND, customer.id, BATCH) or behind
    if behind:
        await db.commit(customer.id, await asyncio.to_thread(_noting, customer, behind))
    return has_more


def _noting(customer: Customer, rows: Sequence[Row]) -> Statement:
    notes: list[Sequence[Value]] = []
    for row in sorted(rows, key=lambda row: row["id"]):  # In one order, or two batches at once could deadlock.
        conversation = Conversation.model_validate_json(row["body"])
        contacts = dict(vouched(owner)) if (owner := conversation.owner(customer)) else {}
        phones = [conversation.end_user and conversation.end_user.phone, contacts.get("phone")]
        digits = dict.fromkeys(re.sub(r"[^0-9]", "", phone) for phone in phones if phone)
        search_text = " ".join([*words(conversation.user_name or ""), *digits])
        notes.append((*map(contacts.get, KINDS), search_text, row["revision"], conversation.id))
    return Statement(_NOTE, notes)
