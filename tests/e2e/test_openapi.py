"""/openapi.json, held against what Envoy really serves. FUZZ_EXAMPLES=40 makes the search longer."""

import os
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from jsonschema_rs import validate
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from atende_engine.models.embedded.embedder import EMBEDDING_MODEL
from atende_engine.models.embedded.weights import fetch_weights
from tests.e2e.conftest import on, using
from tests.e2e.harness import Server
from tests.e2e.seeded import MODEL, Seeded
from tests.standins.agent import HostedAgent, completed
from tests.standins.providers import ProviderStandIn
from tests.standins.replies import small_talk

pytestmark = pytest.mark.slow

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))
AWKWARD = ["a\0b", "\ud800", "\U0010ffff\u202e\r\n", " ", -1, 2**63, 1e308, None, [], {"a\0": {}}]
CARD = {"type": "card", "title": "Mesa", "actions": [{"label": "Quero", "choiceId": "1"}]}


def closed(document):
    """With no field allowed that is not described. The served one is open, so that replies may gain fields."""
    document = deepcopy(document)
    for schema in document["components"]["schemas"].values():
        schema["additionalProperties"] = False
    return document


@dataclass
class Api:
    server: Server
    provider: ProviderStandIn
    site: HostedAgent
    session: requests.Session

    def __post_init__(self):
        self.document = self.server.client().get("/openapi.json").raise_for_status().json()
        self.operations = self.load(closed(self.document))
        self.distinct = {
            name: operation for name, operation in self.operations.items() if "/api/" not in operation.path
        }

    def load(self, document):
        """By their ids, with deletions last, and that of the customer last of all."""
        operations = (found.ok() for found in schemathesis.openapi.from_dict(document).get_all_operations())
        ordered = sorted(operations, key=lambda each: (each.method == "delete", "customers" in each.path))
        return {operation.definition.raw["operationId"]: operation for operation in ordered}

    def seed(self):
        return Seeded(self.server, self.provider, self.site, self.document)

    def check(self, business, operation, **request):
        """Every call goes through here, to be confined to the stand-ins and have its reply checked."""
        if "body" in request:
            request |= {"body": business.confined(request["body"], operation.path), "media_type": "application/json"}
        case = operation.Case(**request)
        headers = {name: business.http.headers[name] for name in ("Authorization", "X-Host-Id")}
        response = case.call(self.server.url, self.session, headers, allow_redirects=False, timeout=120)
        case.validate_response(response, checks=CHECKS)
        return response


@pytest.fixture(scope="module")
async def api(tmp_path_factory, new_store):
    await fetch_weights(EMBEDDING_MODEL)  # The server itself may download nothing.
    with ExitStack() as stack:
        provider, site, session = map(stack.enter_context, (ProviderStandIn(), HostedAgent(), requests.Session()))
        provider.respond = lambda request: small_talk("Olá!")
        site.otherwise = completed("Olá!", CARD, signals=[{"type": "variables_set", "variables": {"plano": "ouro"}}])
        session.trust_env = False
        server = Server(
            tmp_path_factory.mktemp("openapi"),
            **using(provider),
            **on(new_store()),
            ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1",
            ATENDE_END_USER_CALLS_PER_MINUTE=100_000,
            HF_HUB_OFFLINE=1,
        )
        yield Api(stack.enter_context(closing(server)).start(), provider, site, session)


@pytest.mark.sqlite
def test_every_operation_succeeds_as_it_is_described(api):
    business, refused = api.seed(), {}
    for name, operation in api.operations.items():
        request = business.request(operation)
        if "body" in request:
            schema = operation.definition.raw["requestBody"]["content"]["application/json"]["schema"]
            validate(schema | {"components": api.document["components"]}, request["body"])
        response = api.check(business, operation, **request)
        if response.status_code >= 300:
            refused[name] = response.text
    assert refused == {}, "tests/e2e/seeded.py needs a request that suits each of these"


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("name", "schema", "change"),
    [
        ("GetChannel", "Channel", lambda schema: (schema["properties"].pop("kind"), schema.pop("required"))),
        ("GetChannel", "Channel", lambda schema: schema["required"].append("colour")),
        ("StreamRunWithAgents", "RunResult", lambda schema: schema["properties"]["error"].update(type="string")),
        ("TakeTurn", "TurnOutput", lambda schema: schema["required"].append("choices")),
    ],
)
def test_a_description_that_is_wrong_is_caught(api, name, schema, change):
    business, document = api.seed(), closed(api.document)
    change(document["components"]["schemas"][schema])
    operation = api.load(document)[name]
    with pytest.raises(FailureGroup) as caught:
        api.check(business, operation, **business.request(operation))
    assert "violates" in caught.value.message


@pytest.mark.sqlite
def test_a_generated_body_names_only_the_stand_ins(api):
    business = api.seed()
    config = {"model": {"provider": "local"}, "external": {"url": "https://agent.invalid"}}
    confined = {"model": {"provider": "openai"}, "external": {"url": api.site.url}}
    assert business.confined({"config": config}, "/ai/agents") == {"config": confined}
    assert business.confined(MODEL, "/ai/credentials")["base_url"] == api.provider.url


def test_generated_requests_get_replies_as_described(api, subtests):
    business, reached = api.seed(), set()
    for name, operation in api.distinct.items():
        with subtests.test(name):
            if min(fuzz(api, business, operation)) < 300:
                reached.add(name)
    assert len(reached) >= 0.9 * len(api.distinct), api.distinct.keys() - reached


def fuzz(api, business, operation):
    """Each case goes as it is, and then over a request that suits, since by itself it seldom names what exists."""
    statuses = []

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]), st.randoms(use_true_random=False))
    def send(case, random):
        generated = {"path_parameters": case.path_parameters, "query": case.query or {}}
        suited = business.request(operation)
        if "body" in suited:
            generated["body"] = case.body
        for part in ("query", "body"):
            if isinstance(generated.get(part), dict):
                suited[part] |= {name: value for name, value in generated[part].items() if random.random() > 0.6}
        statuses.extend(api.check(business, operation, **request).status_code for request in (generated, suited))

    send()
    return statuses


def test_an_awkward_value_in_any_place_is_no_server_error(api, subtests):
    business, statuses = api.seed(), set()
    for name, operation in api.distinct.items():
        with subtests.test(name):
            suited = business.request(operation)
            for part, changed in awkward(operation, suited):
                status = api.check(business, operation, **suited | {part: changed(suited[part])}).status_code
                statuses.add(status)
                if status < 300:  # Its revision and its names are spent.
                    suited = business.request(operation)
    assert statuses >= {200, 201, 404, 422}


def awkward(operation, request):
    """Each part of a request, with a function that puts an awkward value in one place of it."""
    for part, parameters in (("path_parameters", operation.path_parameters), ("query", operation.query)):
        for parameter in parameters:
            yield part, partial(replaced, place=(parameter.name,), new=AWKWARD[0])
    for place in places(request["body"]) if "body" in request else ():
        for value in AWKWARD[: max(1, EXAMPLES // 4)]:
            yield "body", partial(replaced, place=place, new=value)


def places(value, place=()):
    yield place
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from places(value[key], (*place, key))


def replaced(value, place, new):
    if not place:
        return new
    changed = value.copy()
    changed[place[0]] = replaced(value[place[0]], place[1:], new) if place[1:] else new
    return changed
