"""What happened in a conversation and nobody said. It is kept apart from the messages, so no model reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.tables import new_id

EventType = Literal["handoff", "takeover", "release", "approval", "rejection", "withdrawal", "expiry"]


@dataclass
class Event:
    id: str
    type: EventType
    created_at: str
    reason: str | None
    approval_id: str | None
    after_message_id: str | None


def noting(
    conversation_id: str, type: EventType, now: str, reason: str | None = None, approval_id: str | None = None
) -> Statement:
    """It follows the messages that come before it in its commit."""
    return sql(
        "INSERT INTO conversation_events (id, customer_id, conversation_id, position, type, reason, approval_id,"
        " created_at) SELECT ?, customer_id, id, message_count, ?, ?, ?, ? FROM conversations WHERE id = ?",
        # An external agent writes its own reason, and PostgreSQL refuses a NUL.
        *(new_id(), type, reason and reason.replace("\0", " "), approval_id, now, conversation_id),
    )


def explaining(conversation_id: str, approval_id: str, reason: str) -> Statement:
    update = "UPDATE conversation_events SET reason = ? WHERE conversation_id = ? AND approval_id = ?"
    return sql(update, reason, conversation_id, approval_id)


async def events_among(db: Database, conversation_id: str, positions: range, ids: Mapping[int, str]) -> list[Event]:
    """`ids` has each message's id by its position."""
    rows = await db.fetch(
        "SELECT * FROM conversation_events WHERE conversation_id = ? AND position >= ? AND position < ?"
        " ORDER BY position, created_at, id",
        *(conversation_id, positions.start, positions.stop),
    )
    return [
        Event(row["id"], row["type"], row["created_at"], row["reason"], row["approval_id"], ids.get(row["position"]))
        for row in rows
    ]
