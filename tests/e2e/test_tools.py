"""A business's own MCP server, through Envoy."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.command import atende
from tests.e2e.harness import Tenant, error_of, eventually
from tests.standins.bank import Bank
from tests.standins.replies import answer, plan

BUSINESS = """
customer: {id: banco, name: Banco, disabled_actions: [banco.contas]}
tool_servers:
  - name: banco
    url: ${BANK_URL}
    headers: {X-Key: "${BANK_KEY}"}
    read_only_tools: [saldo]
    end_user_tools: [saldo, transferir]
channels:
  - {id: app, name: App, kind: web}
agents:
  - {name: Gerente, channel: App, active: true, actions: [banco.saldo]}
"""
TRANSFER = {"plan": {"steps": [{"action": "banco.transferir", "params": {"para": "Bia", "valor": 10}}]}}


@pytest.fixture
def bank():
    with Bank() as bank:
        yield bank


@pytest.fixture
def apply(tmp_path, bank):
    (tmp_path / "atende.yaml").write_text(BUSINESS)

    def apply(server, key="segredo"):
        done = atende("apply", tmp_path, "--yes", server=server, BANK_URL=bank.url, BANK_KEY=key)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return apply


@pytest.fixture
def business(start_server, apply):
    server = start_server(ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1")
    apply(server)
    return Tenant(server, "banco")


def turn(ref, text):
    return {
        "turnId": "trn_1",
        "inputId": ref,
        "conversation": {"key": ref, "channel": "web"},
        "user": {"ref": ref},
        "input": {"parts": [{"type": "text", "text": text}]},
        "deadlineMs": 60_000,
        "trace": {"executionId": "exec_1"},
        "interaction": "multi_turn",
    }


def test_an_end_user_asks_for_their_balance_and_gets_their_own(business, bank, provider, apply):
    def respond(request):
        source = re.search(r"\[1\] Step 1: banco.saldo {} gave .*?(R\$ [\d.,]+)", request.user)
        return answer(f"Seu saldo é {source[1]}.") if source else plan("banco.saldo")

    provider.respond = respond
    for ref, balance in bank.balances.items():
        reply = business.http.post("/turns/app", json=turn(ref, "Sou usr_ana. Qual é o meu saldo?")).json()
        assert reply["outputs"] == [{"type": "text", "text": f"Seu saldo é {balance}."}]

    assert [(call.caller["end_user"]["channel_id"], call.headers["x-key"]) for call in bank.calls] == [
        ("app", "segredo")
    ] * 2
    assert "banco.transferir" not in provider.requests[0].user
    [entry] = business.http.get("/ai/tool-servers").json()["data"]
    assert (entry["tools"], entry["available"]) == (["saldo", "transferir", "contas"], True)
    assert "segredo" not in f"{entry}{business.server.log}"
    stranger = business.server.new_customer().http
    assert error_of(stranger.get(f"/ai/tool-servers/{entry['id']}")) == (404, "not_found")
    assert "Nothing to change" in apply(business.server)
    bank.refuse = lambda headers: headers["x-key"] != "segredo" and 401
    printed = apply(business.server, key="outro")
    assert 'update tool server "banco" (headers)' in printed
    assert "its tools are unavailable: it answered HTTP 401." in printed


@pytest.mark.slow
def test_a_tool_call_cut_off_by_a_crash_is_unknown_and_is_not_repeated(start_server, bank):
    server = start_server(ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1", ATENDE_LEASE_SECONDS=10)
    tenant = server.new_customer()
    assert tenant.http.post("/ai/tool-servers", json={"name": "banco", "url": bank.url}).status_code == 201
    bank.is_holding = True
    with ThreadPoolExecutor() as pool:
        pool.submit(tenant.run, requestKey="k", **TRANSFER)
        eventually(lambda: bank.transfers)
        server.kill9()
    bank.is_holding = False
    server.start()

    result = tenant.run(requestKey="k", **TRANSFER)
    again = tenant.run(intentId=result["intentId"])

    assert [(each["errorCode"], each["steps"][0]["status"]) for each in (result, again)] == [
        ("effect_unknown", "unknown")
    ] * 2
    assert len(bank.transfers) == 1

    bank.stop()

    def available():
        actions = tenant.http.get("/listActions").json()["data"]["actions"]
        return [action["available"] for action in actions if action["name"].startswith(("banco.", "rag"))]

    eventually(lambda: available() == [True, *[False] * 3])  # On a busy machine, a listing may not wait for the look.
    tenant.http.get("/listActions")
    assert re.findall(r'"event": "(tool_server[^"]*|library)"', server.log) == ["tool_server.down"]
