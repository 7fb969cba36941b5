"""The outbox's rows, each one call to a platform, and how their states make a message's delivery."""

from dataclasses import dataclass, fields
from typing import Literal, Self

from atende_engine.storage.database import Row, Statement, sql

Kind = Literal["reply", "withdrawn", "notice", "staff", "to_staff", "to_agent"]
"""A `reply` is `withdrawn` when the staff take over, and a `notice` is not. `staff` wrote in the platform's own app."""

State = Literal["pending", "sending", "unknown", "sent", "failed", "delivered", "read"]

OURS = "kind IN ('reply', 'withdrawn', 'notice')"

_ORDER: tuple[State, ...] = ("pending", "sending", "unknown", "sent", "failed", "delivered", "read")
"""A state gives way only to a later one, so the order in which receipts come does not matter."""

_WORST_FIRST = ("failed", "pending", "sending", "unknown", "sent", "delivered", "read")
_WORST = "FROM outbox WHERE message_id = messages.id ORDER BY CASE state {} END, position LIMIT 1".format(
    " ".join(f"WHEN '{state}' THEN {rank}" for rank, state in enumerate(_WORST_FIRST))
)
_SUM_UP = (
    f"UPDATE messages SET (delivery, delivery_reason) = (SELECT state, reason {_WORST})"
    " WHERE id = (SELECT message_id FROM outbox WHERE outbox.id = ?)"
    f" AND (SELECT state {_WORST}) NOT IN ('pending', 'sending')"
    f" AND NOT (delivery = 'sent' AND (SELECT state {_WORST}) = 'unknown')"
)


@dataclass(frozen=True)
class Piece:
    id: str
    conversation_id: str
    message_id: str | None
    position: int
    kind: Kind
    body: str | None
    """The platform's message as JSON, or what the staff wrote."""
    state: State
    attempts: int
    is_template: bool
    platform_id: str | None
    due_at: str | None
    """When to send it, or, once it has failed or is unknown, when to ask for a person."""

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(*(row[field.name] for field in fields(cls)))

    def becoming(self, state: State, at: str, reason: str | None = None) -> list[Statement]:
        return becoming(self.id, state, at, reason)

    def known_as(self, platform_id: str) -> Statement:
        return sql("UPDATE outbox SET platform_id = ? WHERE id = ?", platform_id, self.id)

    def replaced_by(self, template: str, now: str) -> list[Statement]:
        """The template holds the whole message. Its id is new, so the old pieces' receipts no longer count."""
        id = f"{self.message_id}-template"
        return [
            sql(
                "UPDATE outbox SET id = ?, body = ?, is_template = 1, state = 'pending', attempts = 0, reason = NULL,"
                " platform_id = NULL, sent_at = NULL, due_at = ? WHERE id = ?"
                " AND state IN ('pending', 'sending', 'unknown', 'sent')",
                *(id, template, now, self.id),
            ),
            sql(
                "DELETE FROM outbox WHERE message_id = ? AND id <> ? AND EXISTS (SELECT 1 FROM outbox WHERE id = ?)",
                *(self.message_id, id, id),
            ),
        ]


def becoming(id: str, state: State, at: str, reason: str | None = None) -> list[Statement]:
    """`at` is when it was sent, or when to ask for a person. A message is as far along as its worst piece."""
    earlier = ", ".join(f"'{each}'" for each in _ORDER[: _ORDER.index(state)])
    is_trouble = state in ("failed", "unknown")
    body = "body" if state == "unknown" else "NULL"  # Its echo would be known by its words.
    statements = [
        sql(
            f"UPDATE outbox SET state = ?, reason = ?, body = {body}, sent_at = COALESCE(sent_at, ?),"
            f" due_at = CASE WHEN kind <> 'withdrawn' THEN ? END WHERE id = ? AND state IN ({earlier})",
            *(state, reason, None if is_trouble else at, at if is_trouble else None, id),
        )
    ]
    if state == "failed":  # The rest of a message may mislead without its beginning.
        abandon = (
            "UPDATE outbox SET state = 'failed', reason = ?, body = NULL, due_at = NULL WHERE state = 'pending'"
            " AND message_id = (SELECT message_id FROM outbox WHERE id = ? AND state = 'failed')"
        )
        statements.append(sql(abandon, reason, id))
    return [*statements, sql(_SUM_UP, id)]
