"""Conversations: who owns one, and its messages in order."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from atende_engine.conversations.events import Event, events_among
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict, Invalid, NotFound
from atende_engine.core.types import Json
from atende_engine.storage.database import Database, Row, Statement, places, sql
from atende_engine.storage.tables import MAX_PAGE_SIZE, Condition, Page, Paging, Resource, Table, new_id
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customer

PAGE_CHARACTERS = 500_000
"""A page ends with the message that passes this, which keeps it within a gRPC client's default 4 MiB."""

Role = Literal["user", "agent"]
Author = Literal["user", "agent", "operator"]
Delivery = Literal["pending", "sent", "delivered", "read", "failed", "unknown"]
Order = Literal["created_at", "last_message_at"]

_COLUMNS: tuple[str, ...] = ("position", "id", "role", "text", "is_foreign", "run_id", "by_operator", "created_at")
_COLUMNS += ("parts", "delivery", "delivery_reason")
_SIZE = "(length(text) + length(COALESCE(parts, text)))"
"""A reply has the text twice: as it is, and among the parts."""


class Conversation(Resource):
    channel_id: str
    """Empty for one that is in no channel."""
    key: str
    ref: str | None
    """The end user who began it, and alone may see it. None if the operator did."""
    end_user: EndUser | None = None
    """That person, as last vouched for here."""
    user_name: str | None = None
    """The last name that they came with, which is only shown. Their contacts are never kept in this way."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        self.user_name = self.user_name or (self.end_user.name if self.end_user else None)
        return self

    def owner(self, customer: Customer) -> Audience | None:
        return Audience(customer, self.end_user, self.channel_id) if self.end_user else None


class NewMessage(NamedTuple):
    role: Role
    text: str
    is_foreign: bool
    """Whether it may hold words that the conversation's owner did not write, such as a document's."""
    run_id: str | None = None
    by_operator: bool = False
    id: str | None = None
    parts: Sequence[Json] = ()
    """As the turn contract writes them. With none, the text is its one part."""
    delivery: Delivery | None = None


@dataclass
class Message:
    id: str
    role: Role
    text: str
    is_foreign: bool
    run_id: str | None
    created_at: str
    author: Author
    parts: list[Json] = field(default_factory=list)
    delivery: Delivery | None = None
    """Only of one that goes out through a connector, or outside a turn."""
    delivery_reason: str | None = None


class History(Conversation):
    messages: list[Message]
    events: list[Event]
    next_page_token: str
    """Asks for the messages before these."""


class Conversations:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self._table = Table(db, clock, "conversations", Conversation, columns=["channel_id", "key", "ref"])

    async def open(
        self, audience: Audience, key: str, before_starting: Callable[[], Awaitable[None]] | None = None
    ) -> Conversation:
        """The conversation with this key in the audience's channel. A new key starts one, unless the hook raises."""
        customer_id, place = audience.customer.id, {"channel_id": audience.channel_id, "key": key}
        if not (conversation := await self._table.find(customer_id, **place)):
            if before_starting:
                await before_starting()
            with suppress(Conflict):  # Somebody else began it just now.
                await self._db.commit(
                    customer_id,
                    self._table.insert(
                        self._table.new(customer_id, {**place, "ref": audience.ref, "end_user": audience.end_user})
                    ),
                )
            conversation = await self._table.find(customer_id, **place)
        if not conversation or (audience.end_user and conversation.ref != audience.ref):
            raise NotFound("no such conversation")
        if audience.end_user and conversation.end_user != audience.end_user:
            conversation = self._vouched_anew(conversation, audience.end_user)
            with suppress(Conflict):
                await self._db.commit(customer_id, self._table.update(conversation))
        return conversation

    def opening(self, audience: Audience, key: str, known: Conversation | None) -> tuple[Conversation, list[Statement]]:
        """As `open`, for a caller who has looked for it already and makes the commit."""
        if not known:
            fields = {"channel_id": audience.channel_id, "key": key, "ref": audience.ref, "end_user": audience.end_user}
            new = self._table.new(audience.customer.id, fields)
            return new, [self._table.insert(new)]
        if known.end_user == audience.end_user:
            return known, []
        revised = self._vouched_anew(known, audience.end_user)
        return revised, [self._table.update(revised)]

    def _vouched_anew(self, known: Conversation, user: EndUser | None) -> Conversation:
        return self._table.revised(known, end_user=user, user_name=(user.name if user else None) or known.user_name)

    async def find(self, customer_id: str, channel_id: str, key: str) -> Conversation | None:
        return await self._table.find(customer_id, channel_id=channel_id, key=key)

    async def get(self, customer_id: str, id: str) -> Conversation:
        return await self._table.get(customer_id, id)

    async def among(self, customer_id: str, ids: Sequence[str]) -> list[Conversation]:
        return await self._table.among(customer_id, ids)

    def keyed(self, customer_id: str, key: str) -> Condition:
        return Condition("customer_id = ? AND key = ?", [customer_id, key])

    async def page(
        self, customer_id: str, paging: Paging, key: str | None = None, *few: Condition, by: Order = "created_at"
    ) -> Page[Conversation]:
        """Each of `few` holds for only a few of the customer's conversations, and can find them by an index."""
        keyed = [] if key is None else [self.keyed(customer_id, key)]
        # Given them as they are, SQLite walks through all of the customer's conversations to have them in order.
        conditions = [
            Condition(f"({by}, id) IN (SELECT {by}, id FROM conversations WHERE {text})", args)
            for text, args in (*keyed, *few)
        ]
        return await self._table.page(customer_id, paging, *conditions, by=by, newest_first=True)

    async def history(self, customer_id: str, id: str, paging: Paging) -> History:
        """The conversation with a page of its messages, oldest first. Pages go back from the newest."""
        conversation = await self.get(customer_id, id)
        if not re.fullmatch("[0-9]{0,9}", paging.page_token):
            raise Invalid("page_token: must be a next_page_token of this conversation")
        before = int(paging.page_token or 10**9)
        rows = await self._db.fetch(
            "SELECT *, (SELECT MIN(position) FROM messages WHERE conversation_id = ?) AS oldest"
            f" FROM (SELECT *, SUM({_SIZE}) OVER (ORDER BY position DESC) - {_SIZE} AS newer FROM"
            " (SELECT * FROM messages WHERE conversation_id = ? AND position < ? ORDER BY position DESC LIMIT ?)"
            " AS page) AS sized WHERE newer < ? ORDER BY position",
            *(id, id, before, min(paging.page_size, MAX_PAGE_SIZE), PAGE_CHARACTERS),
        )
        # After retention, the oldest position is not 1.
        token = str(rows[0]["position"]) if rows and rows[0]["position"] > rows[0]["oldest"] else ""
        ids = {row["position"]: row["id"] for row in rows}
        events = await events_among(self._db, id, range(int(token or 0), before), ids)
        return History(**dict(conversation), messages=list(map(_message, rows)), events=events, next_page_token=token)

    def append(self, conversation: Conversation, messages: Sequence[NewMessage]) -> list[Statement]:
        now = timestamp(self._clock())
        count = "UPDATE conversations SET message_count = message_count + 1, last_message_at = ? WHERE id = ?"
        insert = (
            "INSERT INTO messages"
            " (id, conversation_id, position, role, text, is_foreign, run_id, by_operator, parts, delivery, created_at)"
            " SELECT ?, id, message_count, ?, ?, ?, ?, ?, ?, ?, ? FROM conversations WHERE id = ?"
        )
        return [
            statement
            for said in messages
            for statement in (
                sql(count, now, conversation.id),
                sql(
                    insert,
                    *(said.id or new_id(), said.role, said.text, int(said.is_foreign), said.run_id),
                    *(int(said.by_operator), _stored_parts(said), said.delivery, now, conversation.id),
                ),
            )
        ]

    def set_run(self, message_id: str, run_id: str | None) -> Statement:
        return sql("UPDATE messages SET run_id = ? WHERE id = ?", run_id, message_id)

    async def last_of_each(self, ids: Sequence[str]) -> dict[str, Message]:
        """The newest message, by conversation id."""
        query = (
            "SELECT * FROM messages WHERE id IN (SELECT (SELECT id FROM messages WHERE conversation_id = listed.id"
            f" ORDER BY position DESC LIMIT 1) FROM conversations AS listed WHERE listed.id IN ({places(ids)}))"
        )
        return {row["conversation_id"]: _message(row) for row in await self._db.fetch(query, *ids)} if ids else {}

    async def last(self, conversation: Conversation, count: int) -> list[Message]:
        """The newest messages, oldest first."""
        newest = "SELECT * FROM messages WHERE conversation_id = ? ORDER BY position DESC LIMIT ?"
        if self._db.dialect != "sqlite":
            return [_message(row) for row in reversed(await self._db.fetch(newest, conversation.id, count))]
        # As one value: every turn reads these, and SQLite's thread contends with the event loop for each row.
        each = f"json_array({', '.join(_COLUMNS)})"
        [row] = await self._db.fetch(
            f"SELECT json_group_array({each}) AS packed FROM ({newest})", conversation.id, count
        )
        return [_message(dict(zip(_COLUMNS, values, strict=True))) for values in sorted(json.loads(row["packed"]))]


def marking(message_id: str, delivery: Delivery, reason: str | None = None) -> Statement:
    """A message that has gone out by one way stays sent, whatever becomes of another."""
    update = "UPDATE messages SET delivery = ?, delivery_reason = ? WHERE id = ? AND COALESCE(delivery, '') <> 'sent'"
    return sql(update, delivery, reason, message_id)


def _only(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _stored_parts(said: NewMessage) -> str | None:
    parts = list(said.parts)
    return json.dumps(parts, ensure_ascii=False) if parts and parts != _only(said.text) else None


def _message(row: Row) -> Message:
    author: Author = "operator" if row["by_operator"] else row["role"]
    return Message(
        *(row["id"], row["role"], row["text"], bool(row["is_foreign"]), row["run_id"], row["created_at"], author),
        parts=json.loads(row["parts"]) if row["parts"] else _only(row["text"]),
        delivery=row["delivery"],
        delivery_reason=row["delivery_reason"],
    )
