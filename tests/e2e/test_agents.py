from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.command import atende
from tests.e2e.harness import error_of
from tests.standins.providers import Raw

SECRET = "sk-never-shown-1234"
BUSINESS = """\
customer:
  id: loja
  name: Loja
  model: {provider: openai, model: gpt-4o-mini, credential: Nossa}
credentials:
  - {name: Nossa, provider: openai, api_key: "${KEY}", base_url: "URL"}
channels:
  - {name: Site, kind: web, allowlist: []}
agents:
  - name: Vendas
    channel: Site
    model: {provider: openai, model: gpt-4o-mini, credential: Nossa}
    active: true
  - name: Fora
    actions: []
    channel: Site
    external: {url: "URL", headers: {X-Key: "${KEY}"}}
"""


@pytest.fixture
def server(loopback_server):
    return loopback_server


@pytest.fixture
def http(tenant):
    for id in ("site", "zap"):
        assert tenant.http.post("/ai/channels", json={"id": id, "name": id, "kind": "web"}).status_code == 201
    return tenant.http


def config(**fields):
    return {"name": "Vendas", "channel_account_id": "site"} | fields


def create(http, id, **fields):
    return http.post("/ai/agents", json={"id": id, "config": config(**fields)})


def edit(http, id, revision, **fields):
    return http.put(f"/ai/agents/{id}", json={"expected_revision": revision, "config": config(**fields)})


def publish(http, id, revision="1"):
    return http.post(f"/ai/agents/{id}/publish", json={"expected_revision": revision})


def operate(http, id, revision="1", active=True):
    return http.post(f"/ai/agents/{id}/operation", json={"expected_revision": revision, "active": active})


def owner(http):
    return http.get("/ai/channels/site").json().get("owner")


def test_the_published_version_answers_until_the_agent_is_paused(http):
    create(http, "a")
    assert error_of(operate(http, "a")) == (409, "member_unavailable")
    publish(http, "a")
    operate(http, "a")

    agent = edit(http, "a", "2", channel_account_id="zap").json()

    assert (agent["published_version"], agent["published_config"]["channel_account_id"]) == (1, "site")
    assert owner(http) == {"kind": "agent", "id": "a"}
    assert error_of(edit(http, "a", "2")) == (409, "revision_conflict")
    assert error_of(publish(http, "a", "3")) == (409, "pause_before_channel_change")
    assert error_of(operate(http, "a", "2", active=None)) == (422, "invalid")
    operate(http, "a", "2", active=False)
    assert owner(http) is None
    assert publish(http, "a", "3").json()["published_version"] == 2


def test_one_agent_gets_the_channel_and_archiving_frees_it(http):
    ids = list("abcdef")
    for id in ids:
        create(http, id)
        publish(http, id)

    with ThreadPoolExecutor(len(ids)) as pool:
        [winner] = [reply.json()["id"] for reply in pool.map(lambda id: operate(http, id), ids) if reply.is_success]

    ids.remove(winner)
    assert error_of(operate(http, ids[0])) == (409, "duplicate_responder")
    assert error_of(http.delete("/ai/channels/site")) == (409, "pause_before_channel_change")
    assert http.delete(f"/ai/agents/{winner}").json()["archived"]
    assert error_of(operate(http, winner, "3")) == (404, "not_found")
    assert [agent["id"] for agent in http.get("/ai/agents").json()["data"]] == ids
    assert operate(http, ids[0]).is_success


def test_a_draft_names_only_what_its_customer_has(http, other_tenant):
    assert error_of(create(other_tenant.http, "a")) == (404, "not_found")
    assert "did you mean ragSearch" in create(http, "a", actions=["ragSerch"]).text
    assert "config.model" in create(http, "a", model={"provider": "local", "model": "x"}).text
    assert "config.external.url" in create(http, "a", external={"url": "nowhere"}).text


@pytest.mark.parametrize("actions", [None, [], ["ragSearch"]])
def test_no_action_is_told_from_every_action(http, actions):
    create(http, "a", actions=actions)
    assert publish(http, "a").json()["published_config"].get("actions") == actions


@pytest.mark.parametrize(("allowlist", "restricted"), [(None, False), ([], True), (["ana"], True)])
def test_any_allowlist_restricts_a_channel(http, allowlist, restricted):
    body = {"name": "Site", "kind": "web", "allowlist": allowlist}
    made = http.post("/ai/channels", json=body).json()
    changed = http.put("/ai/channels/site", json=body | {"expected_revision": "1"}).json()
    assert (made["restricted"], changed["restricted"]) == (restricted, restricted)


@pytest.mark.parametrize("wrong", ["ragSearch", "", False, [1], [None], [["ragSearch"]]])
def test_what_is_not_a_list_of_names_is_refused(http, wrong):
    channel = http.post("/ai/channels", json={"name": "Site", "kind": "web", "allowlist": wrong})
    for reply in (channel, create(http, "a", actions=wrong)):
        assert error_of(reply) == (422, "invalid")


def test_an_object_for_a_list_grants_nothing(http):
    """The transcoder drops its keys as unknown fields."""
    assert create(http, "a", actions={"ragSearch": True}).json()["config"]["actions"] == []
    assert http.post("/ai/channels", json={"name": "Site", "kind": "web", "allowlist": {"a": 1}}).json()["restricted"]


def test_secrets_are_write_only_and_stay_with_their_url(server, http, provider, stored_bytes):
    provider.check_key = lambda _: Raw(401, {"error": f"Incorrect API key: {SECRET}"})
    credential = {"id": "k", "provider": "openai", "api_key": SECRET, "base_url": provider.url}
    secrets = {"headers": {"X-Key": SECRET}, "signing_secret": SECRET}
    model = {"provider": "openai", "model": "gpt-4o-mini", "credential_id": "k"}

    replies = [
        http.post("/ai/credentials", json=credential),
        create(http, "a", model=model, external={"url": provider.url} | secrets),
        edit(http, "a", "1", model=model, external={"url": provider.url}),
        publish(http, "a", "2"),
        edit(http, "a", "3", external={"url": f"{provider.url}/other"}),
        operate(http, "a"),
    ]

    assert [reply.status_code for reply in replies] == [201, 201, 200, 200, 422, 409]
    assert error_of(replies[-1]) == (409, "credential_unavailable")
    assert http.post("/ai/agents/a/compare", json=secrets).json() == {"same": True}
    assert SECRET not in server.log + "".join(reply.text for reply in replies)
    assert SECRET.encode() not in stored_bytes(server.data_dir, server.database_url)


def test_apply_changes_nothing_twice_and_notices_a_rotated_key(server, provider, tmp_path):
    (tmp_path / "atende.yaml").write_text(BUSINESS.replace("URL", provider.url))

    def apply(key):
        done = atende("apply", tmp_path, "--yes", server=server, KEY=key)
        assert done.returncode == 0, done.stderr
        assert key not in done.stdout + done.stderr
        return done.stdout

    apply(SECRET)
    assert "Nothing to change" in apply(SECRET)
    rotated = apply("sk-another-one-1234")

    assert 'update credential "Nossa" (api_key)' in rotated
    assert 'update agent "Fora" (external)' in rotated
    [credential], [channel] = (
        server.admin.get(f"/ai/{kind}?customer_id=loja").json()["data"] for kind in ("credentials", "channels")
    )
    assert server.admin.get("/ai/customers/loja").json()["model"]["credential_id"] == credential["id"]
    assert (channel["restricted"], channel["owner"]["kind"]) == (True, "agent")
