from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from uuid import uuid4

import pytest

from atende_engine.core.errors import AtendeError
from atende_server.cli.apply.applying import apply_folder
from atende_server.cli.apply.folder import read_folder
from atende_server.cli.client import Api
from atende_server.cli.terminal import Terminal
from tests.e2e.command import atende
from tests.e2e.harness import ADMIN_TOKEN, eventually
from tests.e2e.starter import Starter
from tests.standins.providers import Raw

pytestmark = [pytest.mark.slow, pytest.mark.sqlite]


@pytest.fixture
def starter(tmp_path):
    return Starter(tmp_path / f"Loja {uuid4()}")


@pytest.fixture
def apply(server, starter, capsys):
    def apply(token=ADMIN_TOKEN):
        capsys.readouterr()
        with closing(Api(server.url, token)) as api:
            apply_folder(read_folder(starter.folder, {}), api, Terminal(), customer_id=None, confirmed=True)
        return capsys.readouterr().out.splitlines()[-1]

    return apply


def test_a_key_applies_the_starter_as_it_is(apply, tenant):
    assert apply(tenant.token) == "Made 7 changes."
    assert apply(tenant.token) == "Nothing to change."

    (agent,) = tenant.http.get("/ai/agents").json()["data"]
    assert (agent["active"], agent["published_version"]) == (True, 1)
    products = [each["data"] for each in tenant.http.get("/ai/collections/produtos/records").json()["data"]]
    assert {"codigo": "P01", "nome": "Caneca de cerâmica", "preco": 39.9} in products


def test_the_admin_applies_the_starter_and_then_its_router(apply, starter):
    assert apply() == "Made 8 changes."
    starter.uncomment(since="channels:", until="# credentials:")

    assert apply() == "Made 4 changes."
    assert apply() == "Nothing to change."


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("channel: Site", "channel: site", 'agents[0].channel: there is no channel "site" (did you mean Site?)'),
        (
            "locale: pt-BR",
            "model: {provider: openai, model: m, credential: Minha}",
            'customer.model.credential: there is no credential "Minha"',
        ),
    ],
)
def test_a_name_that_nothing_has_stops_everything_before_the_first_change(apply, starter, server, old, new, rule):
    line = starter.edit(old, new)

    with pytest.raises(AtendeError) as refusal:
        apply()

    assert refusal.value.message == f"{starter.file}, line {line}: {rule}"
    assert server.admin.get(f"/ai/customers/{read_folder(starter.folder, {}).business.customer.id}").status_code == 404


def test_a_name_may_be_one_that_only_the_server_has(apply, starter, tenant):
    tenant.http.post("/ai/channels", json={"name": "Balcão", "kind": "web"}).raise_for_status()
    starter.file.write_text("agents: [{name: Caixa, channel: Balcão}]")

    assert apply(tenant.token) == "Made 1 change."


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("mode: automatic", "actions:\n      - ragSearch\n      - ragSerch", "agents[0].actions[1]: unknown action"),
        ("locale: pt-BR", "disabled_actions: [sendMail]", "customer.disabled_actions[0]: unknown action"),
        ("key_column: Código", "key_column: SKU", "imports[0].key_column: "),
        (
            "# webhooks:",
            "webhooks:\n  - events: [message.outbound]\n    url: ftp://127.0.0.1/atende",
            "webhooks[0].url: ",
        ),
    ],
)
def test_what_only_the_server_refuses_names_its_line(apply, starter, old, new, rule):
    line = starter.edit(old, new)

    with pytest.raises(AtendeError) as refusal:
        apply()

    assert refusal.value.message.startswith(f"{starter.file}, line {line}: {rule}")
    assert refusal.value.message.endswith("apply again for the rest")


def test_a_missing_token_or_customer_is_explained_in_the_commands_own_terms(server):
    with closing(Api(server.url, None)) as api, pytest.raises(AtendeError, match=r"needs a token; set ATENDE_TOKEN"):
        api.call("GET", "/ai/channels")
    with closing(Api(server.url, ADMIN_TOKEN)) as api, pytest.raises(AtendeError, match="with --customer ID"):
        api.call("GET", "/ai/channels")


def test_a_command_waits_for_a_server_that_is_starting(provider):
    provider.check_key = lambda request: Raw(503)
    provider.script(Raw(404, {"error": {"code": "not_found", "message": "it is up"}}))

    with ThreadPoolExecutor() as thread:
        done = thread.submit(atende, "ask", "Oi", ATENDE_URL=provider.url)
        eventually(lambda: len(provider.key_checks) > 1, seconds=60)
        provider.check_key = lambda request: Raw(200)

    assert done.result().stderr == "error: it is up\n"


def test_the_version_is_the_packages():
    assert atende("--version").stdout == f"atende {version('atende')}\n"
