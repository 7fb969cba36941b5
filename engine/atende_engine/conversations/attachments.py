"""The files that people send. Each belongs to a conversation, and goes when that does."""

from dataclasses import dataclass, fields
from datetime import timedelta

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import NotFound
from atende_engine.storage.database import Database, sql

MAX_BYTES = 16 * 2**20
MAX_BYTES_A_DAY = 256 * 2**20
"""Of one conversation, so that one sender cannot fill the store."""


@dataclass(frozen=True)
class Attachment:
    id: str
    conversation_id: str
    created_at: str
    filename: str
    media_type: str
    size: int
    text: str | None
    """What was read from it: a document's text, or a voice note's transcript."""


_COLUMNS = [field.name for field in fields(Attachment)]
_OF_CUSTOMER = "id = ? AND EXISTS (SELECT 1 FROM conversations WHERE id = conversation_id AND customer_id = ?)"


class Attachments:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def keep(
        self, conversation: Conversation, id: str, filename: str, media_type: str, content: bytes
    ) -> Attachment:
        """Nothing is stored if the conversation has been erased meanwhile."""
        now = timestamp(self._clock())
        insert = (
            "INSERT INTO attachments (id, conversation_id, created_at, filename, media_type, size, content)"
            " SELECT ?, id, ?, ?, ?, ?, ? FROM conversations WHERE id = ? ON CONFLICT DO NOTHING"
        )
        await self._db.commit(
            conversation.customer_id, sql(insert, id, now, filename, media_type, len(content), content, conversation.id)
        )
        return Attachment(id, conversation.id, now, filename, media_type, len(content), None)

    async def has_room(self, conversation: Conversation) -> bool:
        query = "SELECT COALESCE(SUM(size), 0) AS size FROM attachments WHERE conversation_id = ? AND created_at > ?"
        [row] = await self._db.fetch(query, conversation.id, timestamp(self._clock() - timedelta(days=1)))
        return bool(row["size"] < MAX_BYTES_A_DAY)

    async def set_text(self, customer_id: str, id: str, text: str) -> None:
        await self._db.commit(customer_id, sql("UPDATE attachments SET text = ? WHERE id = ?", text, id))

    async def get(self, customer_id: str, id: str) -> Attachment:
        if found := await self._where(_OF_CUSTOMER, id, customer_id):
            return found[0]
        raise NotFound("no such attachment")

    async def content(self, customer_id: str, id: str) -> bytes:
        if rows := await self._db.fetch(f"SELECT content FROM attachments WHERE {_OF_CUSTOMER}", id, customer_id):
            return bytes(rows[0]["content"])
        raise NotFound("no such attachment")

    async def of(self, conversation: Conversation) -> list[Attachment]:
        return await self._where("conversation_id = ? ORDER BY created_at, id", conversation.id)

    async def _where(self, condition: str, *args: str) -> list[Attachment]:
        rows = await self._db.fetch(f"SELECT {', '.join(_COLUMNS)} FROM attachments WHERE {condition}", *args)
        return [Attachment(*(row[column] for column in _COLUMNS)) for row in rows]
