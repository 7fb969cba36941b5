import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import grpc
import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_status import rpc_status

from atende.v1.engine_pb2 import RunWithAgentsRequest
from atende.v1.engine_pb2_grpc import EngineServiceStub
from tests.e2e.harness import error_of, eventually, saying
from tests.standins.replies import answer, small_talk

MIB = 2**20


def bearer(tenant):
    return [("authorization", f"Bearer {tenant.token}")]


def refusal_of(channel, tenant, body):
    with pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary("/atende.v1.EngineService/RunWithAgents")(body, metadata=bearer(tenant))
    info = ErrorInfo()
    rpc_status.from_call(caught.value).details[0].Unpack(info)
    return caught.value.code(), info.reason


def nested(levels):
    """A request whose JSON is that many levels deep."""
    value = 1
    for _ in range(levels - 4):
        value = {"a": value}
    return {"plan": {"steps": [{"action": "respondToUser", "params": value}]}}


def test_health_needs_no_token(server, channel):
    assert server.client().get("/healthz").json() == {"status": "serving"}
    status = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status
    assert status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.parametrize(("method", "path"), [("GET", "/nothing"), ("GET", "/runWithAgents"), ("PATCH", "/ai/keys")])
def test_an_unknown_route_is_not_found(tenant, method, path):
    assert error_of(tenant.http.request(method, path)) == (404, "not_found")


@pytest.mark.parametrize("path", ["/runWithAgents", "/runWithAgents/stream"])
@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b"\xff\xfe", b'{"instructions": {}}', b'{"instructions": "\xe7"}', b"[" * 100_000],
    ids=range(8),
)
def test_a_broken_body_is_invalid(tenant, path, body):
    assert error_of(tenant.http.post(path, content=body)) == (422, "invalid")


def test_a_bad_query_value_is_invalid_and_an_unknown_one_ignored(tenant):
    for query in ("page_size=many", "page_size=-1", "page_token=x"):
        assert error_of(tenant.http.get(f"/ai/runs?{query}")) == (422, "invalid")
    assert tenant.http.get("/ai/runs?colour=blue").status_code == 200


def test_an_id_that_is_not_text_is_invalid(tenant):
    assert error_of(tenant.http.get("/ai/runs/%ff")) == (422, "invalid")


def test_the_engines_errors_name_fields_in_camel_case(tenant):
    body = {"intentId": "x", "maxContinuations": 11, "continuationInput": {}}
    message = tenant.http.post("/runWithAgents", json=body).json()["error"]["message"]
    assert "continuationInput.userResponse: Field required" in message
    assert "maxContinuations: " in message


def test_a_long_error_is_cut_rather_than_lost(tenant, channel):
    body = {"plan": {"steps": [{"action": "ação" * 1000}] * 30}}
    assert error_of(tenant.http.post("/runWithAgents", json=body)) == (422, "invalid")
    native = RunWithAgentsRequest(**body).SerializeToString()
    assert refusal_of(channel, tenant, native) == (grpc.StatusCode.INVALID_ARGUMENT, "invalid")


def test_a_body_is_at_most_one_mib(tenant, channel):
    body = json.dumps(saying("Oi")).encode()
    assert tenant.http.post("/runWithAgents", content=body.ljust(MIB)).status_code == 200
    assert error_of(tenant.http.post("/runWithAgents", content=body.ljust(MIB + 1))) == (413, "too_large")
    assert error_of(tenant.http.post("/runWithAgents", content=iter([body, b" " * MIB]))) == (413, "too_large")
    native = RunWithAgentsRequest(instructions="a" * MIB).SerializeToString()
    assert refusal_of(channel, tenant, native) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "too_large")


@pytest.mark.parametrize("levels", [33, 60, 200])
def test_a_body_is_at_most_32_levels_deep(tenant, levels):
    response = tenant.http.post("/runWithAgents", json=nested(levels))
    assert error_of(response) == (422, "invalid")
    assert "deep" in response.json()["error"]["message"]


def test_an_undecodable_grpc_request_is_invalid(tenant, channel):
    assert refusal_of(channel, tenant, b"\xff\xff\xff") == (grpc.StatusCode.INVALID_ARGUMENT, "invalid")


def test_nulls_are_real_whatever_the_caller_sends(tenant):
    forged = {"x-atende-null": "mine", "x-request-id": "mine", "x-atende-status": "500"}
    response = tenant.http.post("/runWithAgents", json=saying("mine"), headers=forged)
    result = response.json()["data"]["result"]
    assert (result["error"], result["auditInsight"], result["finalAnswer"]["message"]) == (None, None, "mine")
    assert not [name for name in response.headers if name.startswith(("x-atende", "grpc-"))]


def test_a_grpc_caller_gets_no_marker_for_null(tenant, channel):
    metadata = [*bearer(tenant), ("x-atende-null", "mine")]
    reply = EngineServiceStub(channel).RunWithAgents(RunWithAgentsRequest(**saying("Oi")), metadata=metadata)
    assert reply.data.result.success
    assert not reply.data.result.HasField("error")


def test_a_reply_may_be_larger_than_a_request(tenant):
    steps = saying("a" * 3000)["plan"]["steps"]
    runs = [tenant.run(instructions="é" * 50_000, plan={"steps": steps}) for _ in range(12)]
    response = tenant.http.get("/ai/runs")
    assert len(response.content) > MIB
    assert [(run["id"], run["error_code"]) for run in response.json()["data"]][-1] == (runs[0]["intentId"], None)


def test_a_run_is_read_back_in_snake_case(tenant, other_tenant):
    path = f"/ai/runs/{tenant.run(**saying('Oi'))['intentId']}"
    run = tenant.http.get(path).json()
    assert (run["status"], run["result"]["final_answer"]["message"]) == ("completed", "Oi")
    assert error_of(other_tenant.http.get(path)) == (404, "not_found")


def test_events_are_sent_as_they_happen(tenant, provider):
    seen_the_plan = Event()
    provider.respond = lambda _: seen_the_plan.wait(30) and answer("Trinta dias.")
    tenant.add_document("Carência", "A carência é de trinta dias.")
    steps = [{"action": "ragSearch", "params": {"query": "carência"}}, {"action": "respondToUser"}]
    events = []
    with tenant.http.stream("POST", "/runWithAgents/stream", json={"plan": {"steps": steps}}) as response:
        assert response.headers["content-type"] == "text/event-stream"
        for line in filter(None, response.iter_lines()):
            events.append(json.loads(line.removeprefix("data: ")))
            seen_the_plan.set()
    assert (events[0]["type"], events[-1]["type"]) == ("plan_created", "execution_completed")
    assert (events[-1]["result"]["finalAnswer"]["message"], events[-1]["result"]["error"]) == ("Trinta dias.", None)


def test_limits_bind_one_end_user_and_one_customer(start_server, provider):
    server = start_server(ATENDE_END_USER_CALLS_PER_MINUTE=2, ATENDE_CUSTOMER_CALLS_IN_PROGRESS=1)
    tenant, other = server.new_customer(), server.new_customer()

    def status(customer, ref):
        return customer.http.post("/runWithAgents", json=saying("Oi", onBehalfOf={"ref": ref})).status_code

    assert [status(tenant, "ana") for _ in range(3)] == [200, 200, 429]
    assert status(tenant, "bia") == status(other, "ana") == 200

    release = Event()
    provider.respond = lambda _: release.wait(30) and small_talk("Olá")
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(tenant.run, instructions="Oi")
        eventually(lambda: provider.requests)
        refused, others = tenant.http.get("/ai/runs"), other.http.get("/ai/runs")
        release.set()
    assert error_of(refused) == (429, "rate_limited")
    assert slow.result()["success"]
    assert others.status_code == tenant.http.get("/ai/runs").status_code == 200
