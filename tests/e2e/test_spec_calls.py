"""The calls that the engine's specification shows, from curl, from grpcurl and from the generated stubs."""

import json
import subprocess

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict

from atende.v1.engine_pb2 import RunWithAgentsRequest
from atende.v1.engine_pb2_grpc import EngineServiceStub
from tests.e2e.harness import tool
from tests.standins.replies import answer, question_plan, search_plan, small_talk

INSTRUCTIONS = "Busque informações sobre planos de saúde na base de conhecimento e responda de forma clara."
ANSWER = "Temos os planos Prata e Ouro."


def curl(server, token, body):
    url = f"{server.url}/runWithAgents"
    if not token:
        url = f"http://localhost:{server.port}/api/externalAPIs/public/sequentialThinking/runWithAgents"
    auth = ["-H", f"Authorization: Bearer {token}"] if token else []
    text = json.dumps(body, ensure_ascii=False, indent=2)
    command = [tool("curl"), "-X", "POST", url, *auth, "-H", "Content-Type: application/json", "-d", text]
    return json.loads(subprocess.check_output([*command, "--silent", "--noproxy", "*"], timeout=120))


def grpcurl(server, token, body):
    auth = ["-H", f"Authorization: Bearer {token}"] if token else []
    command = [tool("grpcurl"), "-plaintext", "-emit-defaults", *auth, "-d", json.dumps(body), server.address]
    return json.loads(subprocess.check_output([*command, "atende.v1.EngineService/RunWithAgents"], timeout=120))


def stub(server, token, body):
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        metadata = [("authorization", f"Bearer {token}")] if token else []
        reply = EngineServiceStub(channel).RunWithAgents(ParseDict(body, RunWithAgentsRequest()), metadata=metadata)
    return MessageToDict(reply, always_print_fields_with_no_presence=True)


@pytest.fixture(params=[curl, grpcurl, stub])
def send(request):
    return request.param


def test_the_example_is_answered_and_then_returned_again_by_its_id(send, server, tenant, provider):
    tenant.add_document("Planos de saúde", ANSWER)
    provider.script(search_plan("planos de saúde"), answer(ANSWER))

    result = send(server, tenant.token, {"instructions": INSTRUCTIONS})["data"]["result"]

    assert result["success"] is True
    assert [(step["stepNumber"], step["action"], step["status"]) for step in result["steps"]] == [
        (1, "ragSearch", "completed"),
        (2, "respondToUser", "completed"),
    ]
    assert result["steps"][0]["params"]["query"] == result["steps"][0]["result"]["query"] == "planos de saúde"
    assert result["finalAnswer"]["message"] == result["steps"][-1]["result"]["message"] == ANSWER
    assert result["feasibilityAnalysis"] == {"feasible": True, "issues": [], "warnings": [], "recommendations": []}
    assert result["metrics"]["totalTokensUsed"] == {"prompt": 200, "completion": 40}
    assert result["metrics"]["totalCostInDollars"] > 0
    assert sorted(result["metrics"]["stepDurations"]) == ["1", "2"]

    assert send(server, tenant.token, {"intentId": result["intentId"]})["data"]["result"] == result
    assert len(provider.requests) == result["metrics"]["totalLlmCalls"] == 2


def test_the_local_call_needs_only_a_host_id(send, local_server, provider):
    provider.script(small_talk("Olá!"))
    body = {"instructions": "Busque informações sobre planos de saúde.", "hostId": local_server.new_customer().id}
    assert send(local_server, None, body)["data"]["result"]["finalAnswer"]["message"] == "Olá!"


def test_a_paused_run_is_continued(send, server, tenant, provider):
    question, options = "Qual campo do cadastro você quer atualizar?", ["Telefone", "E-mail", "Endereço"]
    provider.script(question_plan(question, *options), question_plan("Qual é o novo telefone?"))

    data = send(server, tenant.token, {"instructions": "atualize meu cadastro"})["data"]
    paused = data["result"]
    assert (paused["success"], paused["interrupted"], paused["continuationDepth"]) == (False, True, 0)
    assert (paused["interruptionPayload"]["question"], paused["interruptionPayload"]["options"]) == (question, options)
    assert paused["finalAnswer"]["executionStatus"] == "interrupted"
    assert data["events"][-1]["type"] == "execution_interrupted"

    body = {"intentId": paused["intentId"], "continuationInput": {"userResponse": "Telefone"}}
    continued = send(server, tenant.token, body)["data"]["result"]
    assert (continued["continuationDepth"], continued["finalAnswer"]["message"]) == (1, "Qual é o novo telefone?")


def test_grpcurl_finds_the_services_and_checks_health(server):
    command = [tool("grpcurl"), "-plaintext", server.address]
    assert "rpc CreateDocument" in subprocess.check_output([*command, "describe"], text=True)
    assert json.loads(subprocess.check_output([*command, "grpc.health.v1.Health/Check"])) == {"status": "SERVING"}


@pytest.mark.parametrize("prefix", ["", "/api/externalAPIs/public/sequentialThinking"])
def test_the_catalogue_is_the_customers_own(server, prefix):
    tenant = server.new_customer(disabled_actions=["recursiveSearch"])
    actions = {action["name"]: action for action in tenant.http.get(f"{prefix}/listActions").json()["data"]["actions"]}
    assert actions["ragSearch"]["parameters"]["required"] == ["query"]
    assert (actions["ragSearch"]["available"], actions["recursiveSearch"]["available"]) == (True, False)
