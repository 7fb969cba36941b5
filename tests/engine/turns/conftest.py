"""A business with a channel, and a person who writes to it."""

import asyncio
from uuid import uuid4

import pytest

from atende_engine.actions.action import Effect, Origin, Params, Result, action
from atende_engine.agents.agents import AgentOperation, NewAgent
from atende_engine.channels.channels import NewChannel
from atende_engine.channels.jelou import TurnRequest
from atende_engine.outbound.webhooks import NewWebhook
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.routing.routers import MemberActivation, NewRouter, RouterOperation
from atende_engine.storage.tables import Paging, Revision
from atende_engine.turns.listing import ConversationFilter
from tests.standins.replies import plan
from tests.standins.web import Site


class Text(Params):
    text: str = "x"


class Front:
    """The channel `wa`. Its agents can `note`, which is a write, and `send`, which is an outside effect."""

    def __init__(self, business):
        self.business, self.model, self.clock = business, business.model, business.clock
        self.customer = business.customer
        self.effects = []
        self.is_slow = False
        self.fault = None
        self.verdicts = []
        """What the router's classifier says next."""
        self.classified = []

    @property
    def engine(self):
        return self.business.engine

    def actions(self):
        async def note(params: Text, run) -> Result:
            """Take a note."""
            if self.is_slow:
                with pytest.raises(asyncio.CancelledError):  # As a library that swallows its cancellation does.
                    await asyncio.Event().wait()
            await run.about_to(f"anotar {params.text}")
            fault, self.fault = self.fault, None
            if fault:
                raise fault
            self.effects.append(params.text)
            return Result()

        async def send(params: Text, run) -> Result:
            """Send something that is never acknowledged."""
            await run.about_to(f"enviar {params.text}")
            self.effects.append(params.text)
            await asyncio.Event().wait()

        return [
            action("note", effect=Effect.WRITE, end_user=True, origin=Origin.ASKER)(note),
            action("send", effect=Effect.OUTSIDE, end_user=True, origin=Origin.ASKER)(send),
        ]

    async def open(self, mode="automatic", channel=(), **config):
        """Have one agent, `a`, answer the channel."""
        await self._publish(channel, a=config)
        await self.operate(mode)

    async def operate(self, mode, active=True):
        revision = (await self.engine.routing.agents.get(self.customer.id, "a")).operation_revision
        operation = AgentOperation(expected_revision=revision, active=active, mode=mode)
        await self.engine.routing.agents.operate(self.customer.id, "a", operation)

    async def route(self, b=(), **config):
        """Have a router answer the channel, with the members `a` and `b`."""
        await self._publish((), a={}, b=dict(b))
        routers, customer = self.engine.routing.routers, self.customer.id
        members = [{"agent_id": id, "intent_name": id, "intent_description": id, "examples": [id]} for id in "ab"]
        config |= {"name": "R", "channel_account_id": "wa", "classifier": {"provider": "local"}, "members": members}
        router = await routers.create(customer, NewRouter(config=config))
        for id in "ab":
            activation = MemberActivation(agent_id=id, expected_agent_revision="1", mode="automatic")
            await routers.activate_member(customer, router.id, activation)
        await routers.operate(customer, router.id, RouterOperation(expected_revision="1", active=True))

    async def _publish(self, channel, **agents):
        await self.engine.routing.channels.create(
            self.customer.id, NewChannel(id="wa", name="W", kind="web", **dict(channel))
        )
        for id, config in agents.items():
            config = {"name": id, "channel_account_id": "wa"} | config
            await self.engine.routing.agents.create(self.customer.id, NewAgent(id=id, config=config))
            await self.engine.routing.agents.publish(self.customer.id, id, Revision(expected_revision="1"))

    async def listen(self, site, *events):
        await self.engine.outbound.webhooks.create(self.customer.id, NewWebhook(url=site.url, events=events))

    async def say(self, text, *script, id=None, key="ana", user=(), **fields):
        """The reply as it goes on the wire, with the model saying `script`. With no text, the message is a sticker."""
        self.model.script(*script)
        part = {"type": "text", "text": text} if text else {"type": "sticker"}
        request = {
            "turnId": f"trn_{uuid4().hex}",
            "inputId": id or uuid4().hex,
            "conversation": {"key": key, "channel": "whatsapp"},
            "user": {"ref": f"usr_{key}"} | dict(user),
            "input": {"parts": [part]},
            "deadlineMs": 30_000,
            "trace": {"executionId": "exec_1"},
            "interaction": "multi_turn",
        }
        reply = (
            await self.engine.talk.turns.take(self.customer, "wa", TurnRequest.model_validate(request | fields))
        ).wire()
        return {name: value for name, value in reply.items() if name in ("status", "outputs", "error") or value}

    async def hear(self, text, *script, **fields):
        """The words of a completed reply."""
        reply = await self.say(text, *script, **fields)
        assert reply["status"] == "completed", reply
        return " ".join(part["text"] for part in reply["outputs"])

    async def propose(self, *steps, **fields):
        """Have the agent ask the person to confirm these steps."""
        assert (await self.hear("anote", plan(*steps), **fields)).endswith("Confirma?")

    async def record(self):
        [conversation] = (
            await self.engine.talk.operator.page(self.customer.id, Paging(), ConversationFilter(key="ana"))
        ).data
        return await self.engine.talk.operator.read(self.customer.id, conversation.id, Paging())

    async def history(self):
        return [message.text for message in (await self.record()).messages]

    async def outcomes(self):
        return [(turn.outcome, turn.agent_id) for turn in (await self.record()).turns]

    async def runs(self):
        return (await self.engine.runs.api.page(self.customer.id, Paging())).data

    async def take_over(self):
        return await self.engine.talk.operator.take_over(self.customer, (await self.record()).id)

    async def release(self):
        return await self.engine.talk.operator.release(self.customer, (await self.record()).id)


@pytest.fixture
async def front(business, monkeypatch):
    front = Front(business)

    async def classify(_, intents, text):
        front.classified.append(text)
        if isinstance(verdict := front.verdicts.pop(0), Exception):
            raise verdict
        return verdict

    monkeypatch.setattr(LocalClassifiers, "classify", classify)
    monkeypatch.setattr(LocalClassifiers, "prepare", lambda *_: None)
    business.settings, business.extra_actions = {"allowed_private_hosts": "127.0.0.1"}, front.actions()
    await business.restart()
    return front


@pytest.fixture
def site():
    with Site() as site:
        yield site
