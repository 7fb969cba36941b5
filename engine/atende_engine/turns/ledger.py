"""Each message's turn: its place in its conversation's queue, where it was routed, and its reply."""

import hashlib
import json
from contextlib import AbstractAsyncContextManager

from pydantic import BaseModel

from atende_engine.channels.jelou import TurnReply
from atende_engine.conversations.conversations import Conversation
from atende_engine.core.errors import NotFound
from atende_engine.routing.decision import Outcome
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.leases import Fence, Leases
from atende_engine.tenancy.tombstones import Tombstones
from atende_engine.turns.session import Session


class TurnQueue:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases

    def place(
        self, customer_id: str, channel_id: str, key: str, *, until: float | None = None
    ) -> AbstractAsyncContextManager[Fence]:
        """Raises `TimeoutError` if the turns ahead are not over by `until`. The fence goes in the turn's commits."""
        # By hash, since the name is stored and a key may be a phone number.
        name = hashlib.sha256(json.dumps([customer_id, channel_id, key]).encode()).hexdigest()
        return self._leases.queue_for(customer_id, name, until=until)


class Turn(BaseModel):
    conversation_id: str
    input_id: str
    created_at: str
    outcome: Outcome | None = None
    """None where no router was asked."""
    agent_id: str | None = None
    intent_name: str | None = None
    confidence: float | None = None
    error_code: str | None = None
    sticks: bool = False
    run_id: str | None = None
    reply: TurnReply | None = None
    """None until there is one that a retry could not better."""


class ForgottenInput(Exception):
    """The message had its turn, which has since been erased or has expired."""


class SessionChanged(Exception):
    """An operator acted on the conversation after the turn had read it."""


class Ledger:
    def __init__(self, db: Database, tombstones: Tombstones) -> None:
        self._tombstones = tombstones
        self._db = db

    async def refuse_forgotten(self, customer_id: str, channel_id: str, key: str, input_id: str) -> None:
        digest = self._tombstones.input(customer_id, channel_id, key, input_id)
        if await self._db.fetch("SELECT digest FROM spent_inputs WHERE digest = ?", digest):
            raise ForgottenInput

    async def find(self, conversation: Conversation, input_id: str) -> tuple[Turn | None, Session | None]:
        """With its conversation's session, since every turn needs both and a second query would cost as much again."""
        digest = self._tombstones.input(conversation.customer_id, conversation.channel_id, conversation.key, input_id)
        [row] = await self._db.fetch(
            "SELECT (SELECT body FROM turns WHERE conversation_id = ? AND input_id = ?) AS turn,"
            " (SELECT body FROM sessions WHERE id = ?) AS session,"
            " (SELECT digest FROM spent_inputs WHERE digest = ?) AS spent",
            *(conversation.id, input_id, conversation.id, digest),
        )
        if row["spent"]:
            raise ForgottenInput
        return row["turn"] and Turn.model_validate_json(row["turn"]), row["session"] and Session.model_validate_json(
            row["session"]
        )

    async def last(self, conversation_id: str, count: int) -> list[Turn]:
        """The newest turns, oldest first."""
        query = "SELECT body FROM turns WHERE conversation_id = ? ORDER BY created_at DESC LIMIT ?"
        return [
            Turn.model_validate_json(row["body"])
            for row in reversed(await self._db.fetch(query, conversation_id, count))
        ]

    def save(self, turn: Turn) -> Statement:
        return sql(
            "INSERT INTO turns (conversation_id, input_id, created_at, body) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (conversation_id, input_id) DO UPDATE SET body = excluded.body",
            *(turn.conversation_id, turn.input_id, turn.created_at, turn.model_dump_json(exclude_none=True)),
        ).or_raise(NotFound("no such conversation"))

    def forget(self, conversation_id: str, input_id: str) -> Statement:
        return sql("DELETE FROM turns WHERE conversation_id = ? AND input_id = ?", conversation_id, input_id)

    async def commit(self, customer_id: str, *statements: Statement) -> None:
        await self._db.commit(customer_id, *statements)

    def guard(self, turn: Turn, session: Session) -> Statement:
        """After `save`: refuses the commit if the session has changed since it was read."""
        return sql(
            "UPDATE turns SET body = body WHERE conversation_id = ? AND input_id = ?"
            " AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = ? AND revision > ?)",
            *(turn.conversation_id, turn.input_id, session.id, int(session.revision)),
        ).or_raise(SessionChanged())
