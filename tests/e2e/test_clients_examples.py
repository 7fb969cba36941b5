"""Each client's example, and the code in docs/clients.md, run as a user runs them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.harness import environment, tool
from tests.e2e.test_clients_python import listed, with_agent
from tests.standins.proxy import LossyProxy
from tests.standins.replies import answer, search_plan, small_talk

pytestmark = pytest.mark.sqlite

CHECKOUT = Path(__file__).parents[2]
TYPESCRIPT = CHECKOUT / "clients/typescript"
PAGE = (CHECKOUT / "docs/clients.md").read_text()
EXAMPLES = {
    ".venv/bin/python clients/python/example.py": (),
    "node clients/typescript/dist/example.js": ("npm",),
    "clients/grpcurl/example.sh": ("grpcurl", "jq"),
}


def execute(command, url, token, cwd=CHECKOUT, **variables):
    variables = environment(ATENDE_URL=url, ATENDE_TOKEN=token, **variables)
    return subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=120)


def printed(*arguments, **options):
    done = execute(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def shown(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def node(code, url, token, **variables):
    tool("npm")
    assert (TYPESCRIPT / "dist").exists(), "run `make typescript` first"
    return printed(["node", "--input-type=module", "--eval", code], url, token, cwd=TYPESCRIPT, **variables)


@pytest.fixture(params=EXAMPLES, ids=["python", "typescript", "grpcurl"])
def example(request):
    assert request.param in PAGE
    for name in EXAMPLES[request.param]:
        tool(name)
    return request.param.split()


def test_an_example_asks_streams_answers_and_handles_an_error(example, server, tenant, provider):
    tenant.add_document("Carências", "A carência para parto é de 300 dias.")
    provider.script(search_plan("carência parto"), answer("São 300 dias."))

    assert printed(example, server.url, tenant.token) == shown("text")


def test_an_example_with_a_wrong_token_fails_and_says_why(example, server):
    done = execute(example, server.url, "not-a-key")

    assert done.returncode
    assert "unauthenticated" in done.stderr.lower()
    assert "not-a-key" not in done.stdout + done.stderr


def test_the_python_of_the_manual_takes_a_turn_and_manages(server, tenant, provider):
    provider.script(small_talk("Olá, Ana!"))

    output = printed([sys.executable, "-c", shown("python")], server.url, tenant.token, CHANNEL_ID=with_agent(tenant))

    assert output == "completed Olá, Ana!\nHorário\n"


def test_the_typescript_of_the_manual_repeats_nothing_after_a_lost_reply(server, tenant, provider):
    provider.script(small_talk("Olá!"))
    with LossyProxy(server.port) as proxy:
        proxy.lose("execution_completed")

        assert node(shown("ts"), proxy.url, tenant.token) == "Olá!\n"

    assert (proxy.lost, len(provider.requests), len(listed(tenant, "runs"))) == (1, 1, 1)
