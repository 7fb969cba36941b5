"""Limits, budgets and telemetry, through Envoy."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from uuid import uuid4

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.e2e.harness import ADMIN_TOKEN, error_of, eventually, free_port, saying
from tests.e2e.test_turns import PHONE, Shop
from tests.standins.providers import Raw
from tests.standins.replies import small_talk
from tests.standins.web import Site

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def sample(response, name, **labels):
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]
    return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())


def test_a_full_server_and_a_customers_rate_say_when_to_return(start_server, provider):
    server = start_server(ATENDE_SERVER_CALLS_IN_PROGRESS=2, ATENDE_CUSTOMER_CALLS_PER_MINUTE=2)
    tenant, other, release = server.new_customer(), server.new_customer(), Event()
    provider.respond = lambda _: release.wait(30) and small_talk("Olá")
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(tenant.run, instructions="Oi")
        eventually(lambda: provider.requests)
        refused = tenant.http.post("/runWithAgents", json=saying("Oi"))
        *admitted, limited = [other.http.get("/ai/runs") for _ in range(3)]
        release.set()
    assert slow.result()["success"]
    assert (error_of(refused), refused.headers["retry-after"]) == ((503, "unavailable"), "1")
    assert [response.status_code for response in admitted] == [200, 200]
    assert error_of(limited) == (429, "rate_limited")
    assert 0 < int(limited.headers["retry-after"]) <= 60


def test_a_turns_calls_are_counted_and_a_spent_budget_stops_the_next(loopback_server, provider):
    server = loopback_server
    shop, other_tenant = Shop(server).with_router(provider), server.new_customer()
    provider.script({"intent": "vendas", "confidence": 0.9}, small_talk("Olá"))
    first = shop.say("oi", id="1")

    usage = shop.get("usage")
    assert [(row["model"], row["calls"], row["input_tokens"]) for row in usage["data"]] == [
        ("openai:gpt-4o-mini", 2, 200)
    ]
    assert usage["totals"]["cost_usd"] == pytest.approx(2 * (100 * 0.15 + 20 * 0.6) / 1e6)
    assert shop.get("usage?from=2020-01-01&to=2020-01-31")["data"] == []
    assert other_tenant.http.get("/ai/usage").json()["totals"]["calls"] == 0
    for query in ("from=ontem", "from=2020-02-01&to=2020-01-01", "from=2020-01-01"):
        assert error_of(shop.http.get(f"/ai/usage?{query}")) == (422, "invalid")

    change = {"name": "Loja", "expected_revision": "1", "monthly_budget_usd": usage["totals"]["cost_usd"]}
    server.admin.put(f"/ai/customers/{shop.tenant.id}", json=change).raise_for_status()
    run = shop.http.post("/runWithAgents", json={"instructions": "oi"})
    router = shop.get("routers")["data"][0]["id"]
    trial = shop.http.post(f"/ai/routers/{router}/test", json={"text": "oi", "request_key": str(uuid4())})
    assert error_of(run) == error_of(trial) == (429, "budget_exceeded")
    assert int(run.headers["retry-after"]) > 0
    turn = shop.say("e a mesa?")
    assert (turn["status"], len(turn["outputs"])) == ("completed", 1)
    assert turn["signals"] == [{"type": "handoff_requested", "reason": "budget_exceeded"}]
    assert shop.say("oi", id="1") == first
    assert shop.get("usage")["totals"]["calls"] == 2


def test_a_turn_shows_in_spans_metrics_and_logs_without_its_words(start_server, provider):
    port = free_port()
    with Site() as collector:
        server = start_server(
            OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, ATENDE_METRICS_PORT=port, ATENDE_LOG_LEVEL="debug"
        )
        shop = Shop(server).with_agent()
        provider.script(Raw(500, "canary", {"Retry-After": "0"}), small_talk("Olá, canary"), Raw(400, "canary"))
        shop.http.headers["traceparent"] = f"00-{TRACE}-{PARENT}-01"
        assert shop.say("sou canary", key="canary")["status"] == "completed"
        del shop.http.headers["traceparent"]
        assert shop.say("ainda canary", key="canary")["signals"][0]["reason"] == "model_refused"
        assert error_of(shop.http.get("/metrics")) == (403, "forbidden")
        pages = [server.admin.get("/metrics"), httpx2.get(f"http://127.0.0.1:{port}/metrics", trust_env=False)]
        server.stop()

    for page in pages:
        assert sample(page, "atende_duration_seconds_count", kind="turn", outcome="completed") == 2
        assert sample(page, "atende_duration_seconds_count", kind="model_call", outcome="model_refused") == 1
        assert sample(page, "atende_model_tokens_total", provider="openai", type="input") == 100

    assert {request.path for request in collector.requests} == {"/v1/traces"}
    exports = [ExportTraceServiceRequest.FromString(request.body) for request in collector.requests]
    every = [span for export in exports for span in export.resource_spans[0].scope_spans[0].spans]
    spans = {span.name: span for span in every if span.trace_id.hex() == TRACE}
    names = {span.span_id.hex(): name for name, span in spans.items()} | {PARENT: "the caller"}
    assert {name: names[span.parent_span_id.hex()] for name, span in spans.items()} == {
        "atende.v1.TurnService/TakeTurnFromJson": "the caller",
        "invoke_workflow turn": "atende.v1.TurnService/TakeTurnFromJson",
        "invoke_agent": "invoke_workflow turn",
        "chat gpt-4o-mini": "invoke_agent",
        "execute_tool respondToUser": "invoke_agent",
    }
    chat = {one.key: one.value for one in spans["chat gpt-4o-mini"].attributes}
    assert (chat["gen_ai.provider.name"].string_value, chat["gen_ai.usage.output_tokens"].int_value) == ("openai", 20)
    assert "model_refused" in {one.value.string_value for s in every for one in s.attributes if one.key == "error.type"}

    lines = [json.loads(line) for line in server.log.splitlines()]
    assert [line["error"] for line in lines if line["event"] == "run"] == [None, "model_refused"]
    assert "retry" in {line["event"] for line in lines}
    seen = f"{exports} {server.log} {pages[0].text}"
    assert [word for word in ("canary", PHONE, "sk-stand-in", ADMIN_TOKEN, shop.tenant.token) if word in seen] == []
