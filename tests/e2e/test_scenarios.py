import json
from xml.etree import ElementTree

import pytest

from tests.e2e.command import atende
from tests.e2e.conftest import using
from tests.standins.bank import Bank
from tests.standins.providers import ProviderStandIn
from tests.standins.replies import answer, plan, small_talk

pytestmark = pytest.mark.slow

LIVE = """\
customer: {id: loja, name: Loja}
webhooks: [{url: "URL/hook", events: [handoff.requested, record.changed, message.outbound]}]
tool_servers:
  - {name: loja, url: URL/mcp, read_only_tools: [rastrear], end_user_tools: [rastrear]}
  - {name: erp, url: "${ERP_URL}", headers: {Authorization: "Bearer ${ERP_TOKEN}"}, end_user_tools: [estornar]}
channels:
  - name: WhatsApp
    kind: whatsapp
    connector: {type: evolution, base_url: URL, instance: loja, access_token: "${TOKEN}", secret: "${SECRET}"}
  - {name: Site, kind: web}
agents:
  - {name: Pedidos, channel: WhatsApp, active: true, mode: assisted}
  - {name: Fora, channel: Site, active: true, external: {url: URL/agent}}
"""
TRACK = {"channel": "WhatsApp", "turns": [{"say": "cadê?", "expect": {"contains": ["trânsito"], "agent": "Pedidos"}}]}
SCENARIOS = {
    "answered": TRACK | {"tools": {"loja.rastrear": {"situacao": "em trânsito"}}},
    "external": {"channel": "Site", "turns": [{"say": "oi"}]},
    "handoff": {"channel": "WhatsApp", "turns": [{"say": "um humano", "expect": {"handoff": True}}]},
    "mail": {
        "direct": True,
        "turns": [{"say": "escreva para a@example.com", "confirm": True}],
        "expect_changes": [{"to": "mail", "values": {"to": "a@example.com"}}],
    },
    "unanswered": TRACK,
}


def respond(request):
    if "um humano" in request.user:
        return plan(("respondToUser", {"message": "Já chamo.", "handoff": True}))
    if "escreva para" in request.user:
        mail = plan(("sendEmail", {"to": "a@example.com", "subject": "Oi", "body": "Oi"}))
        return answer("Enviado.") if "@example.com>" in request.user else mail
    if "situacao" in request.user or "gives no answer" in request.user:
        return answer("Está em trânsito.")
    return plan(("loja.rastrear", {"numero": "1"}))


def test_scenarios_touch_nothing_live(tmp_path, provider):
    provider.respond = respond
    (tmp_path / "tests/tools").mkdir(parents=True)
    listing = {"name": "rastrear", "inputSchema": {"type": "object", "properties": {"numero": {"type": "string"}}}}
    (tmp_path / "tests/tools/loja.json").write_text(json.dumps({"tools": [listing]}))
    for name, scenario in SCENARIOS.items():
        (tmp_path / f"tests/{name}.yaml").write_text(json.dumps(scenario))

    with ProviderStandIn() as live:
        (tmp_path / "atende.yaml").write_text(LIVE.replace("URL/", f"{live.url}/").replace("URL,", f"{live.url},"))
        address = live.url.removeprefix("http://")
        done = atende(
            *("test", tmp_path, "--repeat", "2", "--junit", tmp_path / "junit.xml"),
            **using(provider),
            ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1",
            ATENDE_DATA_DIR=str(tmp_path / "data"),
            ATENDE_DATABASE_URL=f"postgresql://atende@{address}/atende",
            ATENDE_SMTP_URL=f"smtp://{address}",
        )

    assert done.returncode == 1
    assert "3 of 5 passed every time" in done.stdout, done.stdout + done.stderr
    assert "the tool loja.rastrear was called, and has no answer" in done.stdout
    assert "is never called in a scenario" in done.stdout
    assert f"{len(provider.requests)} model calls" in done.stdout
    assert (live.requests, live.key_checks, (tmp_path / "data").exists()) == ([], [], False)
    cases = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in cases] == ["external", "unanswered"]


def test_a_saved_conversation_has_no_contact_and_plays(tmp_path, server, provider):
    (tmp_path / "atende.yaml").write_text(
        "customer: {id: salva, name: Loja}\nchannels: [{name: Site, kind: web}]\n"
        "agents: [{name: Atendente, channel: Site, active: true}]\n"
    )
    provider.respond = lambda request: small_talk("Certo, Zuleica.\nAnotado: ok")
    said = "sou a ZULEICA, 31 98888 7777, zu@exemplo.com, CPF 529.982.247-25: ${HOME} #1\nno\n"
    atende("apply", tmp_path, "--yes", server=server)
    atende("chat", "--customer=salva", "--name=Zuleica Prates", "--phone=+5531988887777", server=server, typed=said)
    [conversation] = server.admin.get("/ai/conversations", headers={"X-Host-Id": "salva"}).json()["data"]

    saving = ("save-scenario", conversation["id"], tmp_path, "--customer=salva", "--name=real")
    assert atende(*saving, server=server).returncode == 0

    text = (tmp_path / "tests/real.yaml").read_text()
    assert [each for each in ("zuleica", "prates", "7777", "exemplo", "982") if each in text.lower()] == []
    assert text.count("+55 11 99001-0000") == 2
    assert "already exists" in atende(*saving, server=server).stderr
    done = atende("test", tmp_path, **using(provider))
    assert (done.returncode, "1 of 1 passed" in done.stdout) == (0, True), done.stdout + done.stderr


def test_a_tool_server_is_asked_for_its_list_and_nothing_else(tmp_path, provider):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/pix.yaml").write_text(
        "tools: {banco.transferir: feito}\n"
        "turns: [{say: manda 5 para a Bia, confirm: true, expect: {contains: [Pronto], actions: [banco.transferir]}}]"
    )
    provider.script(plan(("banco.transferir", {"para": "Bia", "valor": 5})), answer("Pronto."))
    with Bank() as bank:
        (tmp_path / "atende.yaml").write_text(
            f"tool_servers: [{{name: banco, url: '{bank.url}', end_user_tools: [transferir]}}]\n"
            "channels: [{name: Site, kind: web}]\nagents: [{name: Caixa, channel: Site, active: true}]\n"
        )
        done = atende("test", tmp_path, **using(provider), ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1")

    assert done.returncode == 0, done.stdout + done.stderr
    assert "did not list" not in done.stderr
    assert bank.transfers == []
