"""The routes around a turn, and `atende chat`. What the pipeline decides is tested elsewhere."""

import json
from contextlib import closing
from uuid import uuid4

import pytest
from google.protobuf.json_format import ParseDict

from atende.v1 import turns_pb2, turns_pb2_grpc
from tests.e2e.command import atende
from tests.e2e.conftest import on, using
from tests.e2e.harness import Server, error_of
from tests.standins.providers import Raw
from tests.standins.replies import answer, plan, question_plan, small_talk
from tests.standins.web import Site

TURNS_A_MINUTE = 8
HELLO = {"status": "completed", "outputs": [{"type": "text", "text": "Olá!"}]}
SILENCE = {"status": "completed", "outputs": []}


@pytest.fixture(scope="module")
def server(tmp_path_factory, shared_provider, new_store):
    variables = {"ATENDE_ALLOWED_PRIVATE_HOSTS": "127.0.0.1", "ATENDE_END_USER_CALLS_PER_MINUTE": TURNS_A_MINUTE}
    with closing(
        Server(tmp_path_factory.mktemp("turns"), **using(shared_provider), **variables, **on(new_store()))
    ) as server:
        yield server.start()


@pytest.fixture
def http(tenant, provider):
    provider.respond = lambda _: small_talk("Olá!")
    open_channel(tenant.http, "site")
    return tenant.http


def open_channel(http, id, mode="automatic", **config):
    """A channel, and an agent of the same id that answers it."""
    http.post("/ai/channels", json={"id": id, "name": f"Canal {id}", "kind": "web"}).raise_for_status()
    config = {"name": "Vendas", "channel_account_id": id} | config
    agent = http.post("/ai/agents", json={"id": id, "config": config}).json()
    agent = http.post(f"/ai/agents/{id}/publish", json={"expected_revision": agent["revision"]}).json()
    operation = {"expected_revision": agent["operation_revision"], "active": True, "mode": mode}
    http.post(f"/ai/agents/{id}/operation", json=operation).raise_for_status()


def turn(ref="usr_ana", **fields):
    return {
        "turnId": "trn_1",
        "inputId": uuid4().hex,
        "conversation": {"key": ref, "channel": "web"},
        "user": {"ref": ref},
        "input": {"parts": [{"type": "text", "text": "oi"}]},
        "deadlineMs": 60_000,
        "trace": {"executionId": "exec_1"},
        "interaction": "multi_turn",
    } | fields


def test_json_and_grpc_callers_get_the_same_reply(http, tenant, server, channel):
    response = http.post("/turns/site", json=turn(novelty=1))
    assert (response.headers["content-type"], response.json()) == ("application/json", HELLO)
    assert server.admin.post("/turns/site", json=turn(), headers={"X-Host-Id": tenant.id}).json() == HELLO
    assert server.admin.post(f"/turns/site?customer_id={tenant.id}", json=turn()).json() == HELLO

    request = ParseDict(turn(channelId="site"), turns_pb2.TakeTurnRequest())
    reply = turns_pb2_grpc.TurnServiceStub(channel).TakeTurn(
        request, metadata=[("authorization", f"Bearer {tenant.token}")]
    )
    assert reply == ParseDict(HELLO, turns_pb2.TurnReply())


def test_a_call_is_refused_with_its_cause(http, tenant, other_tenant, server):
    deep = {}
    for _ in range(32):
        deep = {"a": deep}
    assert error_of(server.client().post("/turns/site", json=turn())) == (401, "unauthenticated")
    assert error_of(tenant.client("runs:write").post("/turns/site", json=turn())) == (403, "forbidden")
    assert error_of(other_tenant.http.post("/turns/site", json=turn())) == (404, "not_found")
    assert error_of(http.post("/turns/site", json=turn(padding="x" * 2**20))) == (413, "too_large")
    for body in ({"content": b""}, {"content": b"{"}, {"json": []}, {"json": turn(padding=deep)}):
        assert error_of(http.post("/turns/site", **body)) == (422, "invalid")

    response = http.post("/turns/site", json=turn(deadlineMs=5, user={}))
    assert error_of(response) == (422, "invalid")
    assert "deadlineMs" in response.text
    assert "user.ref" in response.text


def test_the_rate_limit_counts_one_user_in_one_channel(http):
    open_channel(http, "zap")
    statuses = [http.post("/turns/site", json=turn()).status_code for _ in range(TURNS_A_MINUTE + 1)]
    assert statuses == [200] * TURNS_A_MINUTE + [429]
    assert http.post("/turns/site", json=turn("usr_bia")).json() == HELLO
    assert http.post("/turns/zap", json=turn()).json() == HELLO


def test_a_person_takes_over_speaks_and_releases(http, tenant, other_tenant):
    http.post("/turns/site", json=turn(inputId="first"))
    [conversation] = http.get("/ai/conversations").json()["data"]
    path = f"/ai/conversations/{conversation['id']}"
    [routed] = http.get(path).json()["turns"]
    assert (conversation["status"], routed["input_id"], routed["agent_id"]) == ("with_agent", "first", "site")
    assert "reply" not in routed

    assert error_of(tenant.client("data:read").post(f"{path}/takeover")) == (403, "forbidden")
    assert error_of(other_tenant.http.post(f"{path}/takeover")) == (404, "not_found")
    assert http.post(f"{path}/takeover").json()["status"] == "taken_over"
    assert http.post("/turns/site", json=turn()).json() == SILENCE
    assert error_of(http.post(f"{path}/messages")) == (422, "invalid")
    message = {"text": "Aqui é a Bia.", "request_key": "k"}
    assert [http.post(f"{path}/messages", json=message).status_code for _ in range(2)] == [200, 200]
    assert error_of(http.post(f"{path}/messages", json=message | {"text": "Oi"})) == (409, "request_key_reused")
    assert http.post(f"{path}/release").json()["status"] == "with_agent"
    outputs = http.post("/turns/site", json=turn()).json()["outputs"]
    assert [part["text"] for part in outputs] == ["Aqui é a Bia.", "Olá!"]


def test_rounds_and_authors_are_shown_and_a_notice_does_not_silence_the_agents(http, provider):
    def rounds(items):
        return [item["round"] for item in items]

    looking = plan(("analyzeDateMention", {"text": "amanhã"}))
    provider.script(looking, looking, answer("Certo."))
    with http.stream("POST", "/runWithAgents/stream", json={"instructions": "oi"}) as stream:
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    result = events[-1]["result"]
    nodes = http.get(f"/ai/runs/{result['intentId']}/graph").json()["nodes"]
    assert [(event["type"], event["round"]) for event in events] == [
        *((type, round) for round in (1, 2, 3) for type in ("plan_created", "step_started", "step_completed")),
        ("execution_completed", 3),
    ]
    assert rounds(result["steps"]) == rounds(nodes) == rounds(node["step"] for node in nodes) == [1, 2, 3]
    assert [node["after"] for node in nodes] == [[], [1], [2]]

    http.post("/turns/site", json=turn())
    path = f"/ai/conversations/{http.get('/ai/conversations?key=usr_ana').json()['data'][0]['id']}"
    assert http.post(f"{path}/messages", json={"text": "Aviso.", "silence": False}).json()["status"] == "with_agent"
    assert [part["text"] for part in http.post("/turns/site", json=turn()).json()["outputs"]] == ["Aviso.", "Olá!"]
    assert http.post(f"{path}/messages", json={"text": "Aqui é a Bia."}).json()["status"] == "handed_off"
    assert [part["text"] for part in http.post("/turns/site", json=turn()).json()["outputs"]] == ["Aqui é a Bia."]
    authors = [message["author"] for message in http.get(path).json()["messages"]]
    assert authors == ["user", "agent", "operator", "user", "agent", "operator", "user"]


def test_an_approval_is_listed_and_decided_once(http, other_tenant):
    open_channel(http, "zap", mode="assisted")
    [signal] = http.post("/turns/zap", json=turn()).json()["signals"]
    path = f"/ai/approvals/{signal['actionId']}"
    approval = http.get(path).json()
    assert (approval["kind"], approval["draft"]) == ("answer", "Olá!")
    only = {"status": "pending", "conversation_id": approval["conversation_id"]}
    assert http.get("/ai/approvals", params=only).json()["data"] == [approval]

    assert error_of(other_tenant.http.post(f"{path}/decision", json={"approve": True})) == (404, "not_found")
    assert error_of(http.post(f"{path}/decision", json={"aprove": True})) == (422, "invalid")
    assert http.post(f"{path}/decision", json={"approve": False}).json()["status"] == "rejected"
    assert error_of(http.post(f"{path}/decision", json={"approve": True})) == (409, "not_pending")
    assert http.get("/ai/approvals", params=only).json()["data"] == []


def test_an_agents_test_gives_a_reply_as_a_turn_does(http, provider):
    assert http.post("/ai/agents/site/test", json={"text": "oi"}).json() == {"result": HELLO}

    provider.script(plan(("formFlowCrud", {"operation": "create", "collection": "tickets", "data": {"subject": "x"}})))
    result = http.post("/ai/agents/site/test", json={"text": "abra um chamado"}).json()["result"]
    assert (result["status"], sorted(result["signals"][0])) == (
        "action_required",
        ["actionId", "arguments", "name", "type"],
    )


def test_chat_takes_a_number_for_a_choice_and_explains_the_rest(http, tenant, server, provider):
    provider.script(
        question_plan("Qual plano?", "Essencial", "Premium"),
        plan(("respondToUser", {"handoff": True})),
    )
    done = atende("chat", server=server, token=tenant.token, typed="oi\n\n2\nalô\n")

    assert done.returncode == 0
    assert done.stdout.startswith("Qual plano?\n  1) Essencial\n  2) Premium\n")
    [conversation] = http.get("/ai/conversations").json()["data"]
    messages = http.get(f"/ai/conversations/{conversation['id']}").json()["messages"]
    assert [message["text"] for message in messages if message["role"] == "user"] == ["oi", "Premium", "alô"]
    assert "→ Vendas · handed to a person" in done.stderr
    assert "no reply: " in done.stderr


def test_chat_finds_its_channel_by_name_or_else_by_id(http, tenant, server):
    open_channel(http, "zap")
    assert "name one of these channels: " in atende("chat", server=server, token=tenant.token).stderr
    assert atende("chat", "canal ZAP", server=server, token=tenant.token, typed="oi").stdout == "Olá!\n"
    assert atende("chat", "zap", server=server, token=tenant.key("turns:write"), typed="oi").stdout == "Olá!\n"


def test_chat_sends_a_failed_message_again_and_draws_every_part(http, tenant, server):
    outputs = [
        {"type": "card", "title": "Premium", "body": "R$ 900\x1b[2J", "actions": [{"label": "Quero", "choiceId": "q"}]},
        {"type": "data", "data": {"total": 2, "rows": [["a", 1]]}},
        {"type": "media", "url": "https://example.com/a.png", "mediaType": "image/png"},
    ]
    with Site() as agent:
        agent.script(Raw(503, {}), Raw(200, {"status": "completed", "outputs": outputs}))
        open_channel(http, "fora", external={"url": agent.url})
        done = atende("chat", "fora", server=server, token=tenant.token, typed="oi")

    assert "sending it again" in done.stderr
    assert len({request.json["inputId"] for request in agent.requests}) == 1
    assert done.stdout.splitlines() == [
        "┌ Premium",
        "│ R$ 900\ufffd[2J",
        "  1) Quero",
        "total: 2",
        "rows: ",
        '  ["a", 1]',
        "[image/png] https://example.com/a.png",
    ]
