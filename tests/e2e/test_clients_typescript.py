"""The TypeScript client against a real server, over a network that loses replies."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.harness import ADMIN_TOKEN, eventually, free_port
from tests.e2e.test_clients_examples import node
from tests.e2e.test_clients_python import NEW_NOTE, listed, with_agent, with_notes
from tests.standins.certificates import serving_as
from tests.standins.providers import Raw
from tests.standins.proxy import LossyProxy
from tests.standins.replies import answer, small_talk

pytestmark = [pytest.mark.slow, pytest.mark.sqlite]

PRELUDE = """
    import { createClient, createTransport } from "atende-client";
    import { EngineService } from "atende-client/engine";
    import { KeyService } from "atende-client/keys";
    import { TurnService } from "atende-client/turns";

    const { ATENDE_URL: url, ATENDE_TOKEN: token } = process.env;
    const given = JSON.parse(process.env.GIVEN);
    const client = (service, options) => createClient(service, createTransport({ url, token, ...options }));
    const engine = client(EngineService);
    const plan = (...steps) => ({ plan: { steps } });
    const hello = { action: "respondToUser", params: { message: "Olá!" } };
    const failure = (call) => call.then(() => ({}), (error) => error);
    const run = async (request) => (await engine.runWithAgents(request)).data.result;
    const stream = async (request) => (await all(engine.streamRunWithAgents(request))).at(-1).result;
    async function all(events) {
      const read = [];
      for await (const event of events) read.push(event);
      return read;
    }
"""
WRITE_A_NOTE = {"action": "formFlowCrud", "params": NEW_NOTE}


@pytest.fixture
def proxy(server):
    with LossyProxy(server.port) as proxy:
        yield proxy


def returned(body, url, token, **given):
    """What the body of an async function returns."""
    code = f"{PRELUDE} console.log(JSON.stringify(await (async () => {{ {body} }})()));"
    return json.loads(node(code, url, token, GIVEN=json.dumps(given)))


def test_a_run_whose_reply_is_lost_twice_writes_once_though_the_caller_changes_the_request(proxy, tenant):
    body = """
        const request = plan(given.write, hello);
        const running = run(request);
        hello.params.message = "Tchau!";
        return [(await running).finalAnswer.message, Object.keys(request)];
    """
    notes = with_notes(tenant)
    proxy.lose("execution_completed")
    proxy.lose("execution_completed")

    assert returned(body, proxy.url, tenant.token, write=WRITE_A_NOTE) == ["Olá!", ["plan"]]
    assert (proxy.lost, notes(), len(listed(tenant, "runs"))) == (2, 1, 1)


@pytest.mark.parametrize("send", ["run", "stream"])
def test_a_reply_that_is_cut_in_the_middle_is_asked_for_again(proxy, tenant, send):
    body = """
        const rows = Array(100).fill(["x".repeat(1900)]);
        const show = (rows) => ({
          action: "presentVisualBlocksV2", params: { blocks: [{ type: "table", columns: ["a"], rows }] },
        });
        return (await { run, stream }[given.send](plan(show(rows), show([["the end"]])))).success;
    """
    proxy.lose("the end")

    assert returned(body, proxy.url, tenant.token, send=send)
    assert (proxy.lost, len(listed(tenant, "runs"))) == (1, 1)


@pytest.mark.parametrize("send", ["run", "stream"])
def test_a_retried_yes_does_not_answer_the_next_question(proxy, tenant, send):
    body = """
        const yes = { intentId: given.run, continuationInput: { userResponse: "sim" } };
        const result = await { run, stream }[given.send](yes);
        return [result.interruptionPayload.question, result.continuationDepth];
    """
    steps = [{"action": "interruptForInput", "params": {"question": text}} for text in ("Boleto?", "Cancelar?")]
    paused = tenant.run(plan={"steps": steps})
    proxy.lose("execution_interrupted")

    assert returned(body, proxy.url, tenant.token, send=send, run=paused["intentId"]) == ["Cancelar?", 1]
    assert proxy.lost == 1


def test_a_stream_outlives_kill_9_and_repeats_no_event_and_no_write(start_server, provider, tmp_path):
    body = """
        const { writeFileSync } = await import("node:fs");
        const request = plan(given.write, { action: "respondToUser" });
        const started = [];
        for await (const event of client(EngineService, { retries: 60 }).streamRunWithAgents(request)) {
          if (event.type === "step_started" && started.push(event.stepNumber) === 2) writeFileSync(given.seen, "");
          if (event.result) return [started, event.result.finalAnswer.message];
        }
    """
    server, seen = start_server(), tmp_path / "seen"
    tenant = server.new_customer()
    notes = with_notes(tenant)
    provider.script(Raw(delay=60), answer("Anotado."))
    with ThreadPoolExecutor() as pool:
        streaming = pool.submit(returned, body, server.url, tenant.token, write=WRITE_A_NOTE, seen=str(seen))
        eventually(lambda: streaming.done() or (provider.requests and seen.exists()))
        server.kill9()
        server.start()

        assert streaming.result() == [[1, 2], "Anotado."]
    assert (notes(), len(listed(tenant, "runs"))) == (1, 1)


def test_a_turn_whose_reply_is_lost_is_answered_once(proxy, tenant, provider):
    body = """
        const message = {
          channelId: given.channel, user: { ref: "usr_ana" }, conversation: { key: "ana", channel: "whatsapp" },
          input: { parts: [{ type: "text", text: "oi" }] }, deadlineMs: 60000, trace: { executionId: "1" },
          interaction: "multi_turn",
        };
        const say = async () => (await client(TurnService).takeTurn(message)).outputs[0].text;
        return [await say(), await say()];
    """
    provider.script(small_talk("Olá, Ana!"), small_talk("Olá de novo!"))
    proxy.lose("Olá, Ana!")

    assert returned(body, proxy.url, tenant.token, channel=with_agent(tenant)) == ["Olá, Ana!", "Olá de novo!"]
    assert (proxy.lost, len(provider.requests)) == (1, 2)


def test_a_management_read_is_tried_again_and_a_write_is_not(proxy, tenant):
    body = """
        const [keys, customerId] = [client(KeyService), given.customer];
        const error = await failure(keys.createKey({ customerId, scopes: ["data:read"], name: "the-new-key" }));
        const { data } = await keys.listKeys({ customerId });
        return [error.reason, data.filter((key) => key.name === "the-new-key").length];
    """
    proxy.lose("the-new-key")
    proxy.lose("the-new-key")

    assert returned(body, proxy.url, ADMIN_TOKEN, customer=tenant.id) == ["unavailable", 1]
    assert proxy.lost == 2


def test_the_last_retrys_error_has_the_key_that_finds_the_run(proxy, tenant):
    body = """
        const { reason, requestKey } = await failure(client(EngineService, { retries: 1 }).runWithAgents(plan(hello)));
        return [reason, (await run({ ...plan(hello), requestKey })).success];
    """
    proxy.lose("execution_completed")
    proxy.lose("execution_completed")

    assert returned(body, proxy.url, tenant.token) == ["unavailable", True]
    assert (proxy.lost, len(listed(tenant, "runs"))) == (2, 1)


def test_the_timeout_or_the_callers_signal_ends_the_retries(proxy, tenant):
    body = """
        const endless = client(EngineService, { retries: 1e6 });
        const limits = [{ timeoutMs: 500 }, { timeoutMs: 0, signal: AbortSignal.timeout(500) }];
        const errors = await Promise.all(limits.map((limit) => failure(endless.runWithAgents(plan(hello), limit))));
        return errors.map((error) => error.requestKey && error.reason);
    """
    for _ in range(100):
        proxy.lose("execution_completed")

    assert returned(body, proxy.url, tenant.token) in (["unavailable", "cancelled"], ["timeout", "cancelled"])


@pytest.mark.parametrize(
    ("send", "sent"), [("run", [0, 0, 0, 0, 9, 1]), ("stream", [0, 0, 0, 0, 9, 1]), ("stream", [])]
)
def test_a_reply_that_a_proxy_ends_politely_but_too_soon_is_unavailable(send, sent):
    body = """
        const front = (await import("node:http2")).createServer((request, response) => {
          response.writeHead(200, { "content-type": "application/grpc" }).addTrailers({ "grpc-status": "0" });
          request.resume().on("end", () => response.end(Buffer.from(given.sent)));
        });
        await new Promise((listening) => front.listen(0, "127.0.0.1", listening));
        front.unref().on("session", (session) => session.unref());
        const engine = client(EngineService, { url: `http://127.0.0.1:${front.address().port}`, retries: 0 });
        const call = given.send === "run" ? engine.runWithAgents({}) : all(engine.streamRunWithAgents({}));
        return (await failure(call)).reason;
    """
    assert returned(body, f"http://127.0.0.1:{free_port()}", "", send=send, sent=sent) == "unavailable"


def test_a_rate_limit_is_waited_out_and_does_not_hide_that_a_run_may_have_happened(proxy, tenant):
    body = """
        const timers = (await import("node:timers/promises")).default;
        const waits = [];
        timers.setTimeout = async (ms) => waits.push(ms);
        (await import("node:module")).syncBuiltinESMExports();

        const asAna = (step) => ({ ...plan(step), onBehalfOf: { ref: "ana" } });
        for (let sent = 0; sent < 119; sent++) await run({ ...asAna(hello), requestKey: "earlier" });
        const last = asAna({ ...hello, params: { message: "Tchau!" } });
        const lost = await failure(client(EngineService, { retries: 2 }).runWithAgents(last));
        const hurried = await failure(engine.runWithAgents(last, { timeoutMs: lost.retryAfter * 500 }));
        return [lost.reason, hurried.reason, lost.retryAfter, waits];
    """
    proxy.lose("Tchau!")

    lost, hurried, retry_after, waits = returned(body, proxy.url, tenant.token)

    assert (lost, hurried, len(listed(tenant, "runs"))) == ("unavailable", "rate_limited", 2)
    assert waits == [pytest.approx(300, abs=100), pytest.approx(retry_after * 1000, abs=5000)]


def test_a_request_that_cannot_be_encoded_is_invalid_and_names_its_field(server, tenant):
    body = """
        const errors = await Promise.all([run, stream].map((send) => failure(send({ maxContinuations: 1.5 }))));
        return errors.map((error) => [error.reason, error.message]);
    """
    for reason, message in returned(body, server.url, tenant.token):
        assert reason == "invalid"
        assert "max_continuations" in message


def test_leaving_a_stream_lets_the_program_end_and_the_run_go_on(server, tenant):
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


def test_a_bad_setting_is_named():
    code = """
        import { createTransport } from "atende-client";

        const url = process.env.ATENDE_URL;
        const settings = [
          { url: "localhost:8080" }, { url: `${url}/ai` }, { tls: {} }, { token: "sec\\nret" }, { customer: "a\\nb" },
          { retries: -1 }, {},
        ];
        for (const bad of settings) {
          try {
            createTransport({ url, ...bad });
          } catch (error) {
            console.log(error.message.split(":")[0]);
          }
        }
    """
    assert node(code, "http://127.0.0.1:8080/", "").split() == ["url", "url", "tls", "token", "customer", "retries"]


def test_without_retries_an_errors_key_repeats_nothing_over_tls(server, tenant, provider, tmp_path):
    code = """
        import { readFileSync } from "node:fs";
        import { createClient, createTransport } from "atende-client";
        import { EngineService } from "atende-client/engine";
        import { TurnService } from "atende-client/turns";

        const { ATENDE_URL: url, ATENDE_TOKEN: token, CUSTOMER: customer, CHANNEL_ID: channelId, CA } = process.env;
        const transport = createTransport({ url, token, customer, retries: 0, tls: { ca: readFileSync(CA) } });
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
