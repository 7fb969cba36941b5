import json

import pytest

from atende_engine.agents.agents import NewAgent
from atende_engine.channels.channels import NewChannel
from atende_engine.conversations.conversations import Message
from atende_engine.models.chat import ModelError
from atende_engine.routing.decision import RoutingState
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.routing.routers import MemberActivation, NewRouter
from atende_engine.storage.sqlite import SqliteDatabase
from atende_engine.storage.tables import Revision
from atende_engine.tenancy.credentials import NewCredential
from tests.standins.providers import ProviderStandIn, Raw


@pytest.fixture
def provider():
    with ProviderStandIn() as provider:
        provider.respond = lambda request: {"intent": "b", "confidence": 0.7}
        yield provider


@pytest.fixture
def local(monkeypatch):
    """What the local classifier says next."""
    said = [("a", 0.85)]

    async def classify(*_):
        if isinstance(said[-1], Exception):
            raise said[-1]
        return said[-1]

    monkeypatch.setattr(LocalClassifiers, "classify", classify)
    monkeypatch.setattr(LocalClassifiers, "prepare", lambda *_: None)
    return said


@pytest.fixture
async def decide(business, provider, local):
    """Routes among the agents `a` and `b`, of which only `b` is active."""
    business.settings = {"allowed_private_hosts": "127.0.0.1"}
    await business.restart()
    engine, customer = business.engine, business.customer.id
    await engine.tenancy.credentials.create(
        customer, NewCredential(id="k", provider="xai", api_key="k", base_url=provider.url)
    )
    await engine.routing.channels.create(customer, NewChannel(id="web", name="Site", kind="web"))
    for id in "ab":
        await engine.routing.agents.create(customer, NewAgent(id=id, config={"name": id, "channel_account_id": "web"}))
        await engine.routing.agents.publish(customer, id, Revision(expected_revision="1"))
    config = {
        "name": "Recepção",
        "channel_account_id": "web",
        "classifier": {"provider": "xai", "model": "m", "credential_id": "k"},
        "local_first": True,
        "members": [{"agent_id": id, "intent_name": id, "intent_description": id} for id in "ab"],
    }
    id = (await engine.routing.routers.create(customer, NewRouter(config=config))).id
    activation = MemberActivation(agent_id="b", expected_agent_revision="1", mode="automatic")
    await engine.routing.routers.activate_member(customer, id, activation)

    async def decide(earlier=(), **options):
        options = {"state": RoutingState(), "active_only": False, "seconds": 30} | options
        return await engine.routing.decider.decide(
            await engine.routing.routers.get(customer, id), "sim", earlier, **options
        )

    return decide


@pytest.mark.parametrize(
    ("said", "expected"),
    [(("a", 0.85), ("a", "local", 0)), (("a", 0.84), ("b", "model", 1)), (ModelError("down"), ("b", "model", 1))],
)
async def test_local_first_asks_the_model_only_when_unsure(decide, local, provider, said, expected):
    local.append(said)
    decision = await decide()
    assert (decision.agent_id, decision.decided_by, len(provider.requests)) == expected


async def test_live_traffic_goes_only_to_active_members(decide):
    decision = await decide(active_only=True)
    assert (decision.outcome, decision.agent_id, decision.intent_name) == ("no_match", None, "a")


async def test_the_model_sees_the_last_messages_and_routing_costs_no_query(decide, local, provider, monkeypatch):
    local.append(("a", 0))
    await decide()
    earlier = [
        Message(id="", role="agent", text=str(n), is_foreign=False, run_id=None, created_at="", author="agent")
        for n in range(8)
    ]

    with monkeypatch.context() as patch:
        patch.delattr(SqliteDatabase, "fetch")
        assert (await decide(earlier, active_only=True)).agent_id == "b"

    assert [said["text"] for said in json.loads(provider.requests[-1].user)["earlier"]] == list("234567")


async def test_a_slow_model_is_a_failed_call(decide, local, provider):
    local.append(("a", 0))
    provider.script(Raw(delay=60))
    decision = await decide(seconds=0.05)
    assert (decision.outcome, decision.error_code) == ("classifier_failed", "model_timeout")


async def test_no_classifier_is_asked_while_an_agent_waits_for_its_answer(decide):
    decision = await decide(state=RoutingState(asking_agent_id="b"))
    assert (decision.outcome, decision.agent_id, decision.decided_by) == ("session", "b", None)
