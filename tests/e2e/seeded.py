"""A business with one object of each kind, and a request that suits it for each operation of /openapi.json."""

import hmac
import re
from base64 import b64encode
from copy import deepcopy
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

from tests.e2e.harness import saying
from tests.standins.replies import answer

PHONE = "+5511987654321"
MODEL = {"provider": "openai", "model": "gpt-4o-mini", "credential_id": "key"}
SCHEMA = {"type": "object", "properties": {"subject": {"type": "string"}}}
OUTSIDE = re.compile("url|uri$|^link$|host$|endpoint", re.IGNORECASE)

CONNECTOR = {
    "type": "whatsapp_cloud",
    "phone_number_id": "1",
    "access_token": "a",
    "app_secret": "b",
    "verify_token": "c",
}
OWN_PARTS = {
    "AnswerHandshake": {"query": {"hub.mode": "subscribe", "hub.verify_token": "c", "hub.challenge": "7"}},
    "ReceiveEvents": {"headers": {"X-Hub-Signature-256": f"sha256={hmac.digest(b'b', b'{}', 'sha256').hex()}"}},
}


def turn():
    return {
        "turnId": "trn_1",
        "inputId": uuid4().hex,
        "conversation": {"key": uuid4().hex, "channel": "whatsapp", "locale": "pt-BR"},
        "user": {"ref": "usr_ana", "phone": PHONE, "name": "Ana"},
        "input": {"parts": [{"type": "text", "text": "Oi"}]},
        "context": {"variables": {"plano": "ouro"}},
        "deadlineMs": 60_000,
        "trace": {"executionId": "exec_1"},
        "interaction": "multi_turn",
    }


def run():
    said = {"conversationKey": "talk", "messages": [{"role": "user", "text": "Oi"}]}
    return saying("Olá", requestKey=uuid4().hex, onBehalfOf={"ref": "ana", "phone": PHONE, "name": "Ana"}, **said)


def agent(channel, **config):
    return {"config": {"name": "Ana", "channel_account_id": channel, "instructions": "Seja breve."} | config}


def router(channel):
    member = {"agent_id": f"{channel}-agent", "intent_name": "vendas", "intent_description": "Compras"}
    members = [member | {"examples": ["Quero comprar"]}]
    return {"config": {"name": "Recepção", "channel_account_id": channel, "classifier": MODEL, "members": members}}


def examples(document):
    """For each kind of resource whose fields have examples, where it is created and a body made of them."""
    for path, operations in document["paths"].items():
        name = operations.get("post", {}).get("operationId", "")
        fields = document["components"]["schemas"].get(f"{name}Request", {}).get("properties", {})
        body = {key: field["examples"][0] for key, field in fields.items() if "examples" in field}
        if body and name.startswith("Create"):
            yield name.removeprefix("Create"), path, body


class Seeded:
    """`provider` and `site` are the stand-ins that take the place of every model and every URL."""

    def __init__(self, server, provider, site, document):
        self._provider, self._site = provider, site
        self._examples = {kind: (path, self.confined(body, path)) for kind, path, body in examples(document)}
        self.id = server.admin.post("/ai/customers", json={"name": "Loja"}).json()["id"]
        self.http = server.client(**server.admin.headers, **{"X-Host-Id": self.id})
        self._post("/ai/credentials", self.body("CreateCredential") | {"id": "key"})
        for channel in ("hosted", "assisted", "own", "a", "b"):
            config = {"external": {"url": site.url}} if channel == "hosted" else {}
            self._post("/ai/channels", {"id": channel, "name": channel, "kind": "whatsapp"})
            self._post("/ai/agents", agent(channel, **config) | {"id": f"{channel}-agent"})
            self._post(f"/ai/agents/{channel}-agent/publish", {"expected_revision": "1"})
        for channel, mode in (("assisted", "assisted"), ("hosted", "automatic"), ("own", "automatic")):
            self._post(
                f"/ai/agents/{channel}-agent/operation", {"expected_revision": "1", "active": True, "mode": mode}
            )
        connector = CONNECTOR | {"base_url": site.url}
        self._post("/ai/channels", {"id": "meta", "name": "Meta", "kind": "whatsapp", "connector": connector})
        self._post("/ai/routers", router("a"))
        self._post("/ai/collections", {"name": "quotes", "schema": SCHEMA})
        self._post("/ai/collections/quotes/records", self.body("CreateRecord"))
        self._post("/ai/collections/leads/records", {"data": {"name": "Ana", "phone": PHONE}})
        for path, kind in (("documents", "Document"), ("keys", "Key")):
            self._post(f"/ai/{path}", self.body(f"Create{kind}"))
        for path, body in self._examples.values():
            self._post(path, body)
        self._post("/ai/webhooks", self.body("CreateWebhook"))
        self._post("/turns/hosted", turn())
        self._post("/turns/assisted", turn())
        self._post("/turns/hosted", turn() | {"input": {"parts": [{"type": "image", "url": site.url}]}})
        provider.script(answer("Não sei.", used=(), unanswered=True))
        self._post("/turns/own", turn() | {"input": {"parts": [{"type": "text", "text": "Tem estacionamento?"}]}})
        [question] = self.http.get("/ai/insights").json()["unanswered"]
        [attachment] = self._post("/ai/privacy/export", {"contact": PHONE})["attachments"]
        tool_server = self._post("/ai/tool-servers", self.body("ToolServer"))
        steps = [
            {"action": "exportToSpreadsheet", "params": {"columns": ["nome"], "rows": [["Ana"]]}},
            {"action": "followupNotify", "params": {"message": "Ligar", "at": "2099-01-01T09:00"}},
            {"action": "interruptForInput", "params": {"question": "Qual?", "options": ["Este"]}},
        ]
        paused = self._post("/runWithAgents", {"plan": {"steps": steps}})["data"]["result"]
        link = urlsplit(paused["steps"][0]["result"]["url"])
        self._signature = parse_qs(link.query)["signature"][0]
        self._ids = {
            "/ai/attachments": attachment["id"],
            "/ai/collections": "quotes",
            "/ai/customers": self.id,
            "/ai/insights/unanswered": question["id"],
            "/ai/routers/{id}/members": "a-agent",
            "/ai/runs": paused["intentId"],
            "/ai/tool-servers": tool_server["id"],
            "/console": "index.html",
            "/files": link.path.rpartition("/")[2],
            "/hooks": self.id,
            "/hooks/{customerId}": "meta",
            "/turns": "hosted",
        }

    def request(self, operation):
        """The parts of a schemathesis case that the server should accept now."""
        definition = operation.definition.raw
        name, (ids, stored) = definition["operationId"].rstrip("2"), self._place(operation)
        request = {"path_parameters": ids, "query": {"signature": self._signature} if name == "DownloadFile" else {}}
        if "requestBody" in definition:
            revision = self.http.get(stored).json() if stored else {}
            seen = revision.get("operation_revision" if name == "OperateAgent" else "revision")
            request["body"] = ({"expected_revision": seen} if seen else {}) | self.body(name)
        return request | deepcopy(OWN_PARTS.get(name, {}))

    def body(self, name):
        unique, site = f"n{uuid4().hex}", self._site.url
        external = {"url": site, "headers": {"X-Key": "secret"}, "signing_secret": "secret", "variables": ["plano"]}
        kinds = {
            "Agent": agent("hosted", external=external, actions=["respondToUser"]),
            "Channel": {"name": "Site", "kind": "web", "allowlist": ["usr_ana", PHONE]},
            "Collection": {"name": unique, "description": "Pedidos", "schema": SCHEMA},
            "Credential": {"provider": "openai", "api_key": "sk-stand-in", "base_url": self._provider.url},
            "Customer": {"name": "Loja", "locale": "pt-BR", "time_zone": "UTC", "mail_from": "loja@example.com"},
            "Document": {
                "title": "Preços",
                "visibility": "public",
                "text": "A mesa custa R$ 9.",
                "external_id": unique,
            },
            "Key": {"customer_id": self.id, "scopes": ["data:read"], "name": "Relatórios"},
            "Record": {"data": {"subject": "Mesa"}, "external_id": unique},
            "ToolServer": {"name": "erp", "url": site, "headers": {"X-Key": "secret"}, "end_user_tools": ["saldo"]},
            "Webhook": {"url": site, "events": ["followup.due", "message.outbound"]},
        }
        for kind, (_, body) in self._examples.items():
            kinds.setdefault(kind, {key: unique if key == "name" else value for key, value in body.items()})
        others = {
            "ActivateMember": {"expected_agent_revision": "1", "mode": "automatic"},
            "AnswerQuestion": {"title": "Tem estacionamento?", "text": "Sim."},
            "CompareAgent": {"headers": {"X-Key": "secret"}, "signing_secret": "secret"},
            "CompareChannel": {"access_token": "a"},
            "CompareCredential": {"api_key": "sk-stand-in"},
            "CreateRouter": router("b"),
            "CreateToolServer": kinds["ToolServer"] | {"name": unique},
            "DecideApproval": {"approve": True, "text": "Olá"},
            "ErasePerson": {"contact": "bia@example.com"},
            "ExportPerson": {"contact": PHONE},
            "ImportSpreadsheet": {"filename": "a.csv", "content": b64encode(b"subject\nMesa\n").decode()},
            "OperateAgent": {"active": True},
            "OperateRouter": {"active": True},
            "ReplaceRouter": router("a"),
            "RunWithAgents": run(),
            "SendMessage": {"text": "Olá"},
            "StreamRunWithAgents": run(),
            "TakeTurn": turn(),
            "TestAgent": {"text": "Oi"},
            "TestRouter": {"text": "Oi", "request_key": str(uuid4()), "include_local": True},
        }
        return others.get(name) or kinds.get(re.sub("^(Create|Replace)", "", name), {})

    def confined(self, value, path):
        """A body that can lead the server to nothing but the stand-ins: no other host, and no embedded chat model."""
        if isinstance(value, list):
            return [self.confined(item, path) for item in value]
        if not isinstance(value, dict):
            return "openai" if value == "local" else value
        url = self._provider.url if path.startswith("/ai/credentials") else self._site.url
        fields = {name: url if OUTSIDE.search(name) else self.confined(item, path) for name, item in value.items()}
        is_connector = value.get("type") == "whatsapp_cloud"
        # Without one, a credential's key is checked with the provider itself, and a connector calls Meta.
        return fields | {"base_url": url} if path.startswith("/ai/credentials") or is_connector else fields

    def _place(self, operation):
        """The path's variables name the oldest object of each list. A deletion takes the newest, which nothing uses."""
        template, path, ids, stored = "", "", {}, None
        segments = operation.path.split("/")[1:]
        for count, segment in enumerate(segments, start=1):
            value = segment
            if segment.startswith("{"):
                deletes = operation.method == "delete" and count == len(segments)
                value = None if deletes else self._ids.get(template)
                if not value:
                    listed = self.http.get(path).json().get("data") or [{"id": "missing"}]
                    by_age = sorted(listed, key=lambda each: each.get("created_at", ""))
                    value = by_age[-1 if deletes else 0]["id"]
                ids[segment.strip("{}")] = value
                stored = f"{path}/{value}" if path.startswith("/ai/") else None
            template, path = f"{template}/{segment}", f"{path}/{value}"
        return ids, stored

    def _post(self, path, body):
        response = self.http.post(path, json=body)
        assert response.is_success, response.text
        return response.json()
