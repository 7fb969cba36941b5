import re

import pytest
import standardwebhooks

from atende_engine.agents import external
from atende_engine.agents.agents import GivenExternal, sealed
from atende_engine.agents.external import ExternalAgents
from atende_engine.channels.jelou import TurnRequest
from atende_engine.core.url_guard import UrlGuard
from atende_engine.tenancy.secrets import Vault
from tests.standins.agent import HostedAgent, completed
from tests.standins.providers import Raw

REQUEST = {
    "turnId": "trn_1",
    "inputId": "inp_1",
    "conversation": {"key": "chat:7", "channel": "whatsapp"},
    "user": {"ref": "usr_7", "phone": "+55 11 98765-4321", "name": "Ana", "email": "ana@example.com"},
    "input": {"parts": [{"type": "image", "id": "a"}], "inbound": {"size": None}},
    "context": {"variables": {"token": "t"}},
    "deadlineMs": 25000,
    "trace": {"executionId": "exec_1"},
    "interaction": "multi_turn",
}


@pytest.fixture
def agent():
    with HostedAgent() as agent:
        yield agent


@pytest.fixture
def call(agent, monkeypatch):
    monkeypatch.setattr(external, "FIRST_WAIT_SECONDS", 0.001)
    vault = Vault("key")

    async def call(change=None, seconds=20, allowed=("127.0.0.1",), **config):
        hosted = sealed(GivenExternal(url=agent.url, **config), None, vault)
        request = TurnRequest.model_validate(REQUEST | (change or {}))
        variables = {"plan": "gold", "token": "t"}
        return await ExternalAgents(UrlGuard(allowed), vault).call(hosted, request, variables, seconds)

    return call


async def test_the_agent_gets_only_what_is_listed(agent, call):
    agent.script(completed("Oi", turnId="trn_1", provider={"kind": "http_sync"}, timing={"latencyMs": 0}))
    reply = await call(send_user_fields=["name", "legalId"], variables=["plan", "absent"], deadline_ms=9000)
    assert reply.wire() == {"status": "completed", "outputs": [{"type": "text", "text": "Oi"}]}
    shown = {"user": {"ref": "usr_7", "name": "Ana"}, "context": {"variables": {"plan": "gold"}}, "deadlineMs": 9000}
    assert agent.requests[0].json == REQUEST | shown


@pytest.mark.parametrize(
    ("id", "user"),
    [
        ("wa:5511987654321", {}),
        ("usr_5511987654321", {}),
        ("wa5511987654321", {"phone": "(11) 98765-4321"}),
        ("mail:ana@example.com", {}),
        ("cpf:123.456.789-09", {"legalId": "12345678909"}),
        ("wamid.HBgNNTUxMTk4NzY1NDMyMRUC", {}),
    ],
)
async def test_an_id_that_holds_a_withheld_contact_becomes_a_stable_pseudonym(agent, call, id, user):
    for each in (id, id, f"{id}:2"):
        await call({"inputId": each, "conversation": {"key": each, "channel": "sms"}, "user": {"ref": each, **user}})
    first, again, other = ((sent.json["user"]["ref"], sent.json["conversation"]["key"]) for sent in agent.requests)
    assert id.encode() not in agent.requests[0].body
    assert first[0].startswith("usr_")
    assert first == again
    assert not set(first) & set(other)


async def test_a_message_keeps_its_content_and_loses_what_it_says_of_the_sender(agent, call):
    content = {"type": "image", "image": {"id": 1234567890123456, "caption": "Sou a Ana, 98765-4321"}, "seen": True}
    sender = {"from": "551187654321", "id": "wamid.HBgN", "contacts": [{"profile": {"name": "Ana"}}], "wa_id": "55119"}
    parts = [{"type": "text", "text": "Ana"}, {"type": "media", "url": "https://example.com/5511987654321/a.png"}]
    request = {"user": {"ref": "usr_7", "phone": "5511987654321", "name": "Ana"}}
    request["input"] = {"parts": parts, "inbound": content | sender}

    await call(request)
    await call(request, send_user_fields=["phone", "name"])

    masked, whole = (sent.json["input"] for sent in agent.requests)
    assert (masked["parts"][0], {name: masked["inbound"].pop(name) for name in content}) == (parts[0], content)
    assert not re.search("Ana|87654321|wamid|55119", f"{masked['inbound']} {masked['parts'][1]}")
    assert whole == request["input"]


async def test_an_agent_that_may_have_the_phone_gets_the_key_as_it_is(agent, call):
    await call({"conversation": {"key": "wa:5511987654321", "channel": "whatsapp"}}, send_user_fields=["phone"])
    assert agent.requests[0].json["conversation"]["key"] == "wa:5511987654321"


@pytest.mark.parametrize(("secret", "key"), [("whsec_c2VncmVkbw==", b"segredo"), ("não-base64", "não-base64".encode())])
async def test_a_request_has_the_headers_and_a_signature(agent, call, secret, key):
    await call(headers={"X-Key": "k", "Content-Length": "1"}, signing_secret=secret)
    (sent,) = agent.requests
    assert (sent.headers["x-key"], sent.headers["content-type"]) == ("k", "application/json")
    assert standardwebhooks.Webhook(key).verify(sent.body, sent.headers)["turnId"] == "trn_1"


@pytest.mark.parametrize(
    ("answer", "code", "retryable", "calls"),
    [
        *((Raw(status), "auth", False, 1) for status in (401, 403)),
        *((Raw(status), "not_active", False, 1) for status in (404, 410)),
        (Raw(400, "SECRET"), "provider_error", False, 1),
        (Raw(408), "provider_error", True, 1),
        (Raw(429), "rate_limited", True, 3),
        (Raw(429, headers={"Retry-After": "60"}), "rate_limited", True, 1),
        (Raw(504), "provider_error", True, 3),
        (Raw(None), "provider_error", True, 1),
        (Raw(307, headers={"Location": "/other"}), "provider_error", True, 1),
        (Raw(200, " " * (2**20 + 1)), "provider_error", True, 1),
        (Raw(200, "SECRET"), "malformed", False, 1),
        (completed("Oi", turnId="trn_SECRET"), "malformed", False, 1),
    ],
)
async def test_a_fault_has_the_specs_code_and_only_429_and_5xx_are_resent(agent, call, answer, code, retryable, calls):
    agent.otherwise = answer
    reply = await call(retries=2)
    assert (reply.status, reply.error.code, reply.error.retryable) == ("failed", code, retryable)
    assert len(agent.requests) == calls
    assert "SECRET" not in reply.error.message


async def test_a_retry_is_the_same_turn_with_the_time_that_is_left(agent, call):
    agent.script(Raw(503))
    assert (await call(retries=1)).status == "completed"
    first, second = (sent.json for sent in agent.requests)
    assert second.pop("deadlineMs") < first.pop("deadlineMs") == 20_000
    assert first == second


async def test_a_slow_agent_times_out(agent, call):
    agent.script(completed("Oi", delay=30))
    assert (await call(seconds=0.1)).status == "timed_out"


@pytest.mark.parametrize(
    ("how", "code"),
    [({"seconds": 0}, "timeout"), ({"allowed": ()}, "provider_error"), ({"signing_secret": "whsec_"}, "auth")],
)
async def test_a_call_that_cannot_be_made_is_a_reply_too(agent, call, how, code):
    assert ((await call(**how)).error.code, agent.requests) == (code, [])
