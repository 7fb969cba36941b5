"""Each message's turn: where it was routed, and the reply that a repeat of it gets."""

from pydantic import BaseModel

from atende_engine.conversations.conversations import Conversation
from atende_engine.errors import NotFound
from atende_engine.routing.decision import Outcome
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.tenancy.spent import Spent
from atende_engine.turns.contract import TurnReply
from atende_engine.turns.sessions import Session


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


class SpentInput(Exception):
    """The message had its turn, which has since been erased or has expired."""


class SessionChanged(Exception):
    """An operator acted on the conversation after the turn had read it."""


class Ledger:
    def __init__(self, db: Database, spent: Spent) -> None:
        self._spent = spent
        self._db = db

    async def refuse_spent(self, customer_id: str, channel_id: str, key: str, input_id: str) -> None:
        digest = self._spent.input(customer_id, channel_id, key, input_id)
        if await self._db.fetch("SELECT digest FROM spent_inputs WHERE digest = ?", digest):
            raise SpentInput

    async def find(self, conversation: Conversation, input_id: str) -> tuple[Turn | None, Session | None]:
        """With its conversation's session, since every turn needs both and a second query would cost as much again."""
        digest = self._spent.input(conversation.customer_id, conversation.channel_id, conversation.key, input_id)
        [row] = await self._db.fetch(
            "SELECT (SELECT body FROM turns WHERE conversation_id = ? AND input_id = ?) AS turn,"
            " (SELECT body FROM sessions WHERE id = ?) AS session,"
            " (SELECT digest FROM spent_inputs WHERE digest = ?) AS spent",
            *(conversation.id, input_id, conversation.id, digest),
        )
        if row["spent"]:
            raise SpentInput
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

    def guard(self, turn: Turn, session: Session) -> Statement:
        """After `save`: refuses the commit if the session has changed since it was read."""
        return sql(
            "UPDATE turns SET body = body WHERE conversation_id = ? AND input_id = ?"
            " AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = ? AND revision > ?)",
            *(turn.conversation_id, turn.input_id, session.id, int(session.revision)),
        ).or_raise(SessionChanged())
