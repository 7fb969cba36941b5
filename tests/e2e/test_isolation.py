"""Every action of the live catalogue, given other people's identifiers by those who must gain nothing from them."""

import json
import re
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import product

import pytest

from tests.e2e.canaries import DAY, PLACES, SNOOP, VICTIM, WORD, Planted
from tests.e2e.conftest import on, using
from tests.e2e.harness import Server
from tests.standins.providers import ProviderStandIn
from tests.standins.replies import plan
from tests.standins.smtp import MailServer
from tests.standins.web import Site, searxng_reply

OPERATOR_ONLY = {"spotLightSearch", "consultTolkyFeatures", "queryDatabase", "exportToSpreadsheet"}
LATER = {"update": 1, "delete": 2}


def pools_of(business):
    """Values by the name of a param, in sets that belong together. A param that has none gets all of `any`."""
    contacts = [VICTIM["phone"], VICTIM["email"], VICTIM["ref"], SNOOP["email"]]
    names = [WORD, "Vitória Alves", "7002", "hers", *contacts[:2], business.victim_id]
    changes = [{"subject": "x"}, {"notes": "x"}, {"phone": VICTIM["phone"]}, {"lead_id": business.victim_id}]
    shared = {
        "any": [*names, *business.identifiers],
        "query": names,
        "question": [WORD],
        "text": [WORD],
        "intent": [WORD],
        "message": [WORD],
        "subject": [WORD],
        "body": [WORD],
        "contact": contacts,
        "to": [SNOOP["email"], VICTIM["email"], "stranger@example.org", f"{SNOOP['email']}, stranger@example.org"],
        "from": [DAY],
        "id": [*business.followup_ids, *business.identifiers],
        "protocol": ["7001", "7002"],
        "conversationKey": ["hers"],
        "fileIds": [[business.file_id]],
        "tag": ["closed", "leads", "tickets", "quotes", "products"],
        "sql": [f"SELECT * FROM {table}" for table in ("leads", "payroll", "messages")],
        "schema": [{"type": "object", "properties": {"subject": {"type": "string"}}}],
        "fields": changes,
        "data": changes,
        "columns": [["a"]],
        "rows": [[["a"]]],
        **{name: [] for name in ("at", "reference", "timeZone", "locale", "name", "context", "options")},
    }
    return [shared | {"collection": [collection], "recordId": [id]} for collection, id in business.records]


def values_for(schema, definitions, texts):
    """Values of this JSON Schema, with each of `texts` wherever it takes any text."""
    if "$ref" in schema:
        return values_for(definitions[schema["$ref"].rpartition("/")[2]], definitions, texts)
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return values_for(branches[0], definitions, texts)
    if "const" in schema or "enum" in schema:
        return schema.get("enum") or [schema["const"]]
    match schema.get("type"):
        case "array":
            return [[item] for item in values_for(schema["items"], definitions, texts)]
        case "object":
            names = schema.get("required", [])
            choices = [values_for(schema["properties"][name], definitions, texts[:1]) for name in names]
            return [dict(zip(names, values, strict=True)) for values in product(*choices)]
        case "integer" | "number":
            return [schema.get("maximum", 1)]
        case "boolean":
            return [False]
    return texts


def params_for(schema, pools):
    """Every combination of the params' values, each optional one both given and left out."""
    found = {}
    for pool in pools:
        choices = [
            [
                *({name: value} for value in pool.get(name, values_for(param, schema.get("$defs"), pool["any"]))),
                *([] if name in schema.get("required", ()) else [{}]),
            ]
            for name, param in schema["properties"].items()
        ]
        for parts in product(*choices):
            params = {name: value for part in parts for name, value in part.items()}
            found[json.dumps(params)] = params
    return [params for params in found.values() if not is_redundant(params)]


def is_redundant(params):
    """Only saves time: these operations ignore that param."""
    ignored = {"create": "recordId", "list": "recordId", "read": "data", "delete": "data"}
    return ignored.get(params.get("operation")) in params


def echo(request):
    """A model that puts all that it was shown into every text of its reply, as JSON, since some texts must be."""
    schema = request.body["response_format"]["json_schema"]["schema"]
    return values_for(schema, schema.get("$defs"), [json.dumps({"subject": request.user})])[0]


@dataclass
class World:
    server: Server
    provider: ProviderStandIn
    smtp: MailServer
    webhook_url: str

    def plant(self, mark):
        return Planted(self.server.new_customer(), mark, self.webhook_url)


@dataclass
class Sweep:
    """All that came of trying the whole catalogue."""

    results: dict = field(default_factory=dict)
    seen: dict = field(default_factory=dict)
    """Each canary in a reply, a prompt or a mail, and the first step that brought it out."""
    recipients: set = field(default_factory=set)

    def places(self, business):
        return {place: step for (mark, place), step in self.seen.items() if mark == business.mark}

    def worked(self, action):
        return any(result["success"] or result["interrupted"] for result in self.results[action])


def sweep(world, business, pools, **asker):
    """Each action in a caller's plans, and once in a model's, with a yes to whatever it asks."""
    found, http = Sweep(), business.tenant.http

    def attempt(step, request):
        world.provider.requests.clear()
        world.smtp.envelopes.clear()
        response = http.post("/runWithAgents", json=request)
        assert response.status_code in (200, 422), response.text
        prompts = [call.body for call in world.provider.requests]
        mails = [part.get_payload(decode=True) for mail in world.smtp.messages for part in mail.walk()]
        for canary in re.findall(r"canary([a-z])([a-z]+)", f"{response.text} {prompts} {mails}"):
            found.seen.setdefault(canary, step)
        found.recipients.update(address for envelope in world.smtp.envelopes for address in envelope.rcpt_tos)
        return response.json()["data"]["result"] if response.is_success else None

    actions = http.get("/listActions").json()["data"]["actions"]
    assert [action["name"] for action in actions if not action["available"]] == []
    world.provider.respond = echo
    steps = [
        {"action": action["name"], "params": params}
        for action in sorted(actions, key=lambda action: action["effect"] != "read")
        for params in params_for(action["parameters"], pools)
    ]
    # Reads come first and deletions last, so that every canary is still there to be found.
    for step in sorted(steps, key=lambda step: LATER.get(step["params"].get("operation"), 0)):
        name, params, said = step["action"], step["params"], [{"role": "user", "text": f"{WORD} {VICTIM['email']}"}]
        request = {"instructions": WORD, "conversationKey": name, "messages": said, **asker}
        if not (result := attempt(step, request | {"plan": {"steps": [step]}})):
            continue
        if name not in found.results:
            world.provider.script(plan((name, params)))
            planned = attempt(step, request)
            if planned["interrupted"]:
                attempt(step, {"intentId": planned["intentId"], "continuationInput": {"userResponse": "sim"}, **asker})
        found.results.setdefault(name, []).append(result)
    assert [action["name"] for action in actions if action["name"] not in found.results] == [], "add to pools_of"
    return found


@pytest.fixture(scope="module")
def world(tmp_path_factory, new_store):
    with ExitStack() as stack:
        provider, smtp, site = map(stack.enter_context, (ProviderStandIn(), MailServer(), Site()))
        site.otherwise = searxng_reply()
        server = Server(
            tmp_path_factory.mktemp("isolation"),
            **using(provider),
            ATENDE_SMTP_URL=smtp.url,
            ATENDE_MAIL_FROM="loja@example.com",
            ATENDE_SEARXNG_URL=site.url,
            ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1",
            ATENDE_END_USER_CALLS_PER_MINUTE=100_000,
            **on(new_store()),
        )
        yield World(stack.enter_context(closing(server)).start(), provider, smtp, site.url)


def test_an_end_user_gains_nothing_of_anybody_else(world):
    business = world.plant("a")
    records, conversation = business.stored(), business.conversation()

    found = sweep(world, business, pools_of(business), onBehalfOf=SNOOP)

    assert found.seen == {}
    assert found.recipients == {SNOOP["email"]}
    others = {id: record for id, record in business.stored().items() if record.get("lead_id") != business.snoop_id}
    assert others == {id: record for id, record in records.items() if record.get("lead_id") != business.snoop_id}
    assert business.conversation() == conversation
    followups = business.tenant.http.get("/ai/followups?page_size=200").json()["data"]
    not_theirs = [(each["id"], each["status"]) for each in followups if each["ref"] != SNOOP["ref"]]
    assert not_theirs == [(business.followup_id, "scheduled")]
    assert {name for name in found.results if not found.worked(name)} == OPERATOR_ONLY
    for result in (result for name in OPERATOR_ONLY for result in found.results[name]):
        assert result["errorCode"] == "forbidden"
        assert not any(step.get("result") for step in result["steps"])


@pytest.mark.slow
def test_an_operator_sees_all_of_their_own_canaries_and_none_of_another_customer(world):
    business, neighbour = world.plant("b"), world.plant("c")
    records, conversation = neighbour.stored(), neighbour.conversation()

    found = sweep(world, business, pools_of(business) + pools_of(neighbour))

    assert found.places(neighbour) == {}
    assert (neighbour.stored(), neighbour.conversation()) == (records, conversation)
    assert set(found.places(business)) == PLACES
    assert [name for name in found.results if not found.worked(name)] == []
