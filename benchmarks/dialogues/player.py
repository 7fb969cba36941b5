"""Playing the person's side of a dialogue, on a channel whose one agent has the recording's policy and tools."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from atende_engine.agents.agents import AgentOperation, GivenConfig, NewAgent
from atende_engine.channels.channels import NewChannel
from atende_engine.channels.jelou import ChoicesPart, HandoffRequested, TurnReply, TurnRequest
from atende_engine.channels.rendering import plain_text
from atende_engine.core.language import language_of
from atende_engine.core.settings import Settings
from atende_engine.engine import Engine, open_engine
from atende_engine.mcp.servers import NewToolServer
from atende_engine.models.embedder import Embedder
from atende_engine.storage.tables import Paging, Revision
from atende_engine.tenancy.customers import Customer, NewCustomer
from benchmarks.dialogues.model import RecordedModel, Script
from benchmarks.dialogues.recording import Call, Recording, Turn
from benchmarks.dialogues.tools import HOST, SERVER, RecordedTools

CHANNEL = "site"
PLAYED_AT = datetime(2026, 3, 10, 15, tzinfo=UTC)
"""Every prompt has the date, whose digits must not change the figures from one day to the next."""


@dataclass(frozen=True)
class Played:
    recorded: Turn
    questions: list[str]
    reply: str
    error: str | None
    received: list[Call]
    """By the tool server."""
    script: Script


@dataclass(frozen=True)
class Player:
    recording: Recording
    engine: Engine
    customer: Customer
    model: RecordedModel
    tools: RecordedTools

    async def play(self, dialogue: Sequence[Turn]) -> list[Played]:
        """As a new person, in a new conversation."""
        key, self.tools.received = uuid4().hex, []
        return [await self._play(key, dialogue[:index], turn) for index, turn in enumerate(dialogue)]

    async def _play(self, key: str, earlier: Sequence[Turn], turn: Turn) -> Played:
        self.model.script = script = Script(self.recording, earlier, turn, self.tools)
        before = len(self.tools.received)
        questions: list[str] = []
        reply = await self._say(key, turn.user)
        # The model never asks, so choices are the engine's confirmation. The bound is for one that asks for ever.
        while any(isinstance(part, ChoicesPart) for part in reply.outputs) and len(questions) <= len(turn.calls):
            questions.append(plain_text(reply.outputs))
            reply = await self._say(key, "yes")
        if any(isinstance(signal, HandoffRequested) for signal in reply.signals):
            [conversation] = (await self.engine.talk.conversations.page(self.customer.id, Paging(), key)).data
            await self.engine.talk.operator.release(self.customer, conversation.id)
        error = reply.error.message if reply.error else None
        return Played(turn, questions, plain_text(reply.outputs), error, self.tools.received[before:], script)

    async def _say(self, key: str, text: str) -> TurnReply:
        request = {
            "turnId": "trn_1",
            "inputId": uuid4().hex,
            "conversation": {"key": key, "channel": "web"},
            "user": {"ref": key},
            "input": {"parts": [{"type": "text", "text": text}]},
            "deadlineMs": 120_000,
            "trace": {"executionId": "exec_1"},
            "interaction": "multi_turn",
        }
        return await self.engine.talk.turns.take(self.customer, CHANNEL, TurnRequest.model_validate(request))


@asynccontextmanager
async def open_player(recording: Recording, embedder: Embedder | None = None) -> AsyncIterator[Player]:
    model, tools = RecordedModel(language_of(recording.locale)), RecordedTools(recording.calls)
    shift = PLAYED_AT - datetime.now(UTC)
    with TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), database_url=None, model=None, allowed_private_hosts=HOST)
        opening = open_engine(settings, {}, model=model, embedder=embedder, clock=lambda: datetime.now(UTC) + shift)
        async with tools.serving() as url, opening as engine:
            customer = await engine.tenancy.customers.create(NewCustomer(name="Business", locale=recording.locale))
            reads = [name for name in tools.names if name in recording.read_only_tools]
            server = NewToolServer(name=SERVER, url=url, read_only_tools=reads, end_user_tools=tools.names)
            await engine.runs.tool_servers.create(customer.id, server)
            await engine.routing.channels.create(customer.id, NewChannel(id=CHANNEL, name="Site", kind="web"))
            config = GivenConfig(name="Support", channel_account_id=CHANNEL, instructions=recording.policy)
            agent = await engine.routing.agents.create(customer.id, NewAgent(config=config))
            await engine.routing.agents.publish(customer.id, agent.id, Revision(expected_revision="1"))
            await engine.routing.agents.operate(
                customer.id, agent.id, AgentOperation(expected_revision="1", active=True)
            )
            yield Player(recording, engine, customer, model, tools)
