"""A conversation's stored messages as one turn: what they say together, and what keeps that turn whole in a crash."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Self

from atende_engine.channels.connectors.connector import Peer, UserMessage
from atende_engine.channels.rendering import chosen
from atende_engine.conversations.conversations import Conversation, Message
from atende_engine.conversations.parts import FilePart, text_of
from atende_engine.core.errors import Unavailable
from atende_engine.core.types import Json
from atende_engine.runs.run import Run
from atende_engine.storage.database import Database, Row, Statement, sql
from atende_engine.tenancy.audience import EndUser

_ROWS = (
    "SELECT inbox.*, messages.id AS said FROM inbox LEFT JOIN messages ON messages.id = inbox.id"
    " WHERE inbox.conversation_id = ? ORDER BY inbox.position"
)
_NOBODY = Peer(key="", user=EndUser(ref="-"), address="")


class Superseded(Unavailable):
    code = "cancelled"

    def __init__(self) -> None:
        super().__init__("a newer message came, so the answer was begun again")


class Stored(NamedTuple):
    id: str
    """It keeps this in the history."""
    position: int
    received_at: datetime
    message: UserMessage
    is_in_history: bool

    @classmethod
    def of(cls, row: Row) -> Self:
        message = _Body.model_validate_json(row["body"])
        return cls(row["id"], row["position"], datetime.fromisoformat(row["received_at"]), message, bool(row["said"]))


def unfetched(message: UserMessage) -> list[Json]:
    """Its parts, with none of its files."""
    parts = [FilePart(kind=medium.kind, fault="unavailable").stored() for medium in message.media]
    if message.location:
        parts.append({"type": "location", **message.location.model_dump(exclude_defaults=True)})
    if text := message.text or message.reaction:
        parts.append({"type": "text", "text": text})
    return parts or [{"type": "unknown"}]


async def not_yet_in_history(db: Database, conversation_id: str) -> list[Message]:
    waiting = [(row, unfetched(Stored.of(row).message)) for row in await db.fetch(_ROWS, conversation_id)]
    return [
        Message(row["id"], "user", text_of(parts), False, None, row["received_at"], "user", parts)
        for row, parts in waiting
        if not row["said"]
    ]


class _Body(UserMessage):
    peer: Peer = _NOBODY
    """Not stored: the conversation says who wrote."""


class OpenQuestion(NamedTuple):
    """A question as its platform took it."""

    sent_at: datetime
    platform_ids: Collection[str]
    options: Sequence[str]

    def is_answered_by(self, stored: Stored) -> bool:
        """A platform tells the time in whole seconds. What was forwarded was said by another, to something else."""
        said = stored.message
        if said.is_forwarded:
            return False
        if said.about:
            return said.about in self.platform_ids
        return stored.received_at >= self.sent_at and said.sent_at >= self.sent_at.replace(microsecond=0)

    def option_of(self, tap: UserMessage) -> str | None:
        """By its id if a platform cut its label short."""
        return chosen(tap.text, self.options) or chosen(tap.choice_id or "", self.options)


@dataclass(frozen=True)
class Burst:
    """Its first row holds how far its turn has got. Each of the statements goes in a commit of that turn."""

    conversation: Conversation
    messages: Sequence[Stored]
    """In the order in which they came."""
    has_acted: bool
    """Once an effect has begun, later messages wait for a turn of their own."""
    is_outdated: bool
    """Whether a run began without some of the messages."""
    paused_run: str | None
    """The run that the turn resumed, as it was before."""
    restarts: int
    tries: int

    @classmethod
    async def load(cls, db: Database, conversation: Conversation) -> Self | None:
        if not (rows := await db.fetch(_ROWS, conversation.id)):
            return None
        first = rows[0]
        has_acted, last = bool(first["has_acted"]), first["last_position"]
        messages = [Stored.of(row) for row in rows if not has_acted or row["position"] <= last]
        is_outdated = 0 < last < messages[-1].position
        return cls(
            conversation, messages, has_acted, is_outdated, first["paused_run"], first["restarts"], first["tries"]
        )

    @property
    def id(self) -> str:
        return self.messages[0].id

    @property
    def as_written(self) -> list[Stored]:
        """Without the reactions that were changed or taken back."""
        written = sorted(self.messages, key=lambda each: each.message.sent_at)
        reactions = {each.message.about: each for each in written if each.message.reaction is not None}
        standing = [each for each in reactions.values() if each.message.reaction]
        return [each for each in written if each.message.reaction is None or each in standing]

    def guard(self, *, may_restart: bool) -> Statement:
        """Refuses a commit once a newer message has come, unless an effect has begun."""
        if not may_restart:
            return self._set("tries = tries")
        return sql(
            "UPDATE inbox SET tries = tries WHERE id = ? AND (has_acted = 1 OR NOT EXISTS"
            " (SELECT 1 FROM inbox AS newer WHERE newer.conversation_id = ? AND newer.position > ?))",
            *(self.id, self.conversation.id, self._last),
        ).or_raise(Superseded())

    def starting(self, paused: Run | None) -> Statement:
        return self._set("last_position = ?, paused_run = ?", self._last, paused.model_dump_json() if paused else None)

    def acting(self) -> Statement:
        return self._set("last_position = ?, has_acted = 1", self._last)

    def restarting(self) -> Statement:
        undo = "UPDATE inbox SET last_position = 0, paused_run = NULL WHERE id = ? AND has_acted = 0"
        return sql(undo, self.id).or_raise(Superseded())

    def counting(self, column: Literal["restarts", "tries"]) -> Statement:
        return sql(f"UPDATE inbox SET {column} = {column} + 1 WHERE id = ?", self.id)

    def ending(self) -> Statement:
        return sql("DELETE FROM inbox WHERE conversation_id = ? AND position <= ?", self.conversation.id, self._last)

    @property
    def _last(self) -> int:
        return self.messages[-1].position

    def _set(self, changes: str, *args: str | int | None) -> Statement:
        return sql(f"UPDATE inbox SET {changes} WHERE id = ?", *args, self.id).or_raise(Superseded())
