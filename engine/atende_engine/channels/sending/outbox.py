"""Storing what is to go out through a connector, in the commit that says it."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from atende_engine.channels.channels import Channels
from atende_engine.channels.connectors.connectors import Connectors
from atende_engine.channels.jelou import Part, TextPart
from atende_engine.channels.peers import Peers
from atende_engine.channels.rendering import render
from atende_engine.channels.sending.pieces import Kind
from atende_engine.channels.whatsapp import for_whatsapp
from atende_engine.conversations.conversations import Conversation, Conversations, NewMessage
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import NotFound
from atende_engine.core.language import Language, language_of
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.tables import new_id
from atende_engine.tenancy.customers import Customers

SEND_JOB = "send"
CONVERTED_AT_ONCE = 300
"""A reply of up to this many characters is converted on the event loop: a thread would cost more."""

_INSERT = (
    "INSERT INTO outbox"
    " (id, conversation_id, message_id, customer_id, channel_id, position, kind, body, platform_id, due_at)"
    " VALUES (?, ?, ?, ?, ?, (SELECT COALESCE(MAX(position), 0) + 1 FROM outbox WHERE conversation_id = ?), ?, ?, ?, ?)"
    " ON CONFLICT (id) DO NOTHING"
)


class Sent(NamedTuple):
    at: datetime
    """When the last of it was known to have gone."""
    platform_ids: list[str]
    """In order. The last one has the buttons, if there are any."""


@dataclass(frozen=True)
class Outbox:
    db: Database
    clock: Clock
    jobs: Jobs
    customers: Customers
    channels: Channels
    connectors: Connectors
    peers: Peers
    conversations: Conversations

    async def serves(self, customer_id: str) -> bool:
        return await self.channels.has_a_connector(customer_id)

    async def reaches(self, conversation: Conversation) -> bool:
        """Whether it came through a connector, which its channel still has. It costs no query where there is none."""
        with suppress(NotFound):
            channel = await self.channels.get(conversation.customer_id, conversation.channel_id)
            return bool(channel.connector and await self.peers.of(conversation.id))
        return False

    async def add(
        self,
        conversation: Conversation,
        said: NewMessage,
        parts: Sequence[Part],
        language: Language | None,
        kind: Literal["reply", "notice"],
        *,
        is_markdown: bool = False,
    ) -> list[Statement]:
        """Puts it in the history too. For a conversation that the outbox `reaches`."""
        connector = self.connectors.of(await self.channels.get(conversation.customer_id, conversation.channel_id))
        if is_markdown and not connector.takes_markdown:
            is_short = sum(len(part.text) for part in parts if isinstance(part, TextPart)) <= CONVERTED_AT_ONCE
            parts = _for_whatsapp(parts) if is_short else await asyncio.to_thread(_for_whatsapp, parts)
        peer = await self.peers.of(conversation.id)
        bodies = connector.compose(parts, language or await self._language(conversation), peer.address if peer else "")
        said = said._replace(id=said.id or new_id(), delivery="pending" if bodies else None)
        return [
            *self.conversations.append(conversation, [said]),
            *(self.row(conversation, kind, new_id(), json.dumps(body), message_id=said.id) for body in bodies),
            self.waking(conversation.customer_id, conversation.id),
        ]

    async def tell(self, conversation: Conversation, said: NewMessage) -> list[Statement]:
        """A reminder or a follow-up, which goes out whoever has the conversation."""
        language = await self._language(conversation)
        parts = render(said.text, (), (), language)
        return await self.add(conversation, said, parts, language, "notice", is_markdown=True)

    def passing(self, conversation: Conversation, kind: Literal["to_staff", "to_agent"]) -> list[Statement]:
        """Tell the platform's own inbox whose the conversation is, after the messages that wait."""
        undone = "DELETE FROM outbox WHERE conversation_id = ? AND due_at IS NOT NULL AND kind IN (?, ?)"
        return [
            sql(undone, conversation.id, "to_staff", "to_agent"),
            self.row(conversation, kind, new_id()),
            self.waking(conversation.customer_id, conversation.id),
        ]

    def withdrawing(self, conversation: Conversation) -> list[Statement]:
        """No reply of the agent's is begun after this, nor tried again, nor sent as a template."""
        withdraw = (
            "UPDATE outbox SET kind = 'withdrawn', due_at = CASE WHEN state IN ('pending', 'sending') THEN ? END"
            " WHERE conversation_id = ? AND kind = 'reply' AND state IN ('pending', 'sending', 'unknown', 'sent')"
        )
        now = timestamp(self.clock())
        return [sql(withdraw, now, conversation.id), self.waking(conversation.customer_id, conversation.id)]

    async def sent(self, message_id: str | None) -> Sent | None:
        """None unless all of the message is known to have gone. A template may have cut it short."""
        rows = await self.db.fetch("SELECT * FROM outbox WHERE message_id = ? ORDER BY position", message_id)
        if not rows or any(row["is_template"] or row["state"] not in ("sent", "delivered", "read") for row in rows):
            return None
        at = datetime.fromisoformat(max(row["sent_at"] for row in rows))
        return Sent(at, [row["platform_id"] for row in rows])

    def row(
        self,
        conversation: Conversation,
        kind: Kind,
        id: str,
        body: str | None = None,
        *,
        message_id: str | None = None,
        platform_id: str | None = None,
    ) -> Statement:
        place = conversation.customer_id, conversation.channel_id, conversation.id
        return sql(_INSERT, id, conversation.id, message_id, *place, kind, body, platform_id, timestamp(self.clock()))

    def waking(self, customer_id: str, conversation_id: str) -> Statement:
        return self.jobs.wake(SEND_JOB, customer_id, conversation_id)

    async def _language(self, conversation: Conversation) -> Language:
        return language_of((await self.customers.get(conversation.customer_id)).locale)


def _for_whatsapp(parts: Sequence[Part]) -> list[Part]:
    return [
        part.model_copy(update={"text": for_whatsapp(part.text)}) if isinstance(part, TextPart) else part
        for part in parts
    ]
