"""Each client's example, and the code in docs/clients.md, run as a user runs them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.harness import ADMIN_TOKEN, environment, eventually, tool
from tests.e2e.test_clients_python import listed, with_agent
from tests.standins.certificates import serving_as
from tests.standins.providers import Raw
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


def test_leaving_a_typescript_stream_lets_the_program_end_and_the_run_go_on(server, tenant):
    code = """
        import { createClient, createTransport } from "atende-client";
        import { EngineService } from "atende-client/engine";

        const { ATENDE_URL: url, ATENDE_TOKEN: token } = process.env;
        const engine = createClient(EngineService, createTransport({ url, token }));
        const request = { plan: { steps: [{ action: "respondToUser", params: { message: "Olá!" } }] } };
        for await (const event of engine.streamRunWithAgents(request)) break;
        for await (const event of engine.streamRunWithAgents(request)) if (event.result) break;
        const own = new AbortController();
        try {
          for await (const event of engine.streamRunWithAgents(request, { signal: own.signal })) own.abort();
        } catch (error) {
          console.log(error.reason);
        }
    """
    assert node(code, server.url, tenant.token) == "cancelled\n"
    eventually(lambda: [run["status"] for run in listed(tenant, "runs")] == ["completed"] * 3)


def test_typescript_names_a_bad_setting():
    code = """
        import { createTransport } from "atende-client";

        const url = process.env.ATENDE_URL;
        for (const bad of [{ url: "localhost:8080" }, { url: `${url}/ai` }, { tls: {} }, { token: "sec\\nret" }, {}]) {
          try {
            createTransport({ url, ...bad });
          } catch (error) {
            console.log(error.message.split(":")[0]);
          }
        }
    """
    assert node(code, "http://127.0.0.1:8080/", "").split() == ["url", "url", "tls", "token"]


def test_typescript_keys_streams_and_turns_and_types_their_errors_over_tls(server, tenant, provider, tmp_path):
    code = """
        import { readFileSync } from "node:fs";
        import { createClient, createTransport } from "atende-client";
        import { EngineService } from "atende-client/engine";
        import { TurnService } from "atende-client/turns";

        const { ATENDE_URL: url, ATENDE_TOKEN: token, CUSTOMER: customer, CHANNEL_ID: channelId, CA } = process.env;
        const transport = createTransport({ url, token, customer, tls: { ca: readFileSync(CA) } });
        const [engine, turns] = [EngineService, TurnService].map((service) => createClient(service, transport));
        const failure = (call) => call.then(() => ({}), (error) => error);
        async function streamed(request) {
          let last;
          for await (last of engine.streamRunWithAgents(request));
          return last.result.finalAnswer.message;
        }

        const broken = await failure(streamed({ instructions: "oi" }));
        const result = await streamed({ instructions: "oi", requestKey: broken.requestKey });
        const message = {
          channelId, turnId: "trn_1", user: { ref: "usr_ana" }, conversation: { key: "ana", channel: "whatsapp" },
          input: { parts: [{ type: "text", text: "oi" }] }, deadlineMs: 60000, trace: { executionId: "1" },
          interaction: "multi_turn",
        };
        const lost = await failure(turns.takeTurn(message));
        const reply = await turns.takeTurn({ ...message, inputId: lost.requestKey });
        const refused = await failure(streamed({ intentId: "nothing" }));
        const late = await failure(engine.runWithAgents({ instructions: "oi" }, { timeoutMs: 1000 }));
        const reasons = [broken, lost, refused, late].map((error) => error.reason);
        console.log(JSON.stringify([result, reply.outputs[0].text, ...reasons]));
    """
    certificate = tmp_path / "certificate.pem"
    variables = {"CUSTOMER": tenant.id, "CHANNEL_ID": with_agent(tenant), "CA": certificate}
    provider.script(small_talk("Olá!"), small_talk("Olá, Ana!"), Raw(401, delay=3))
    with LossyProxy(server.port, serving_as("127.0.0.1", certificate)) as proxy:
        proxy.lose("execution_completed")
        proxy.lose("Olá, Ana!")

        output = json.loads(node(code, proxy.url, ADMIN_TOKEN, **variables))

    assert output == ["Olá!", "Olá, Ana!", "unavailable", "unavailable", "not_found", "timeout"]
    eventually(lambda: len(provider.requests) >= 3)
    assert len(provider.requests) == 3
