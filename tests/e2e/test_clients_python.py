"""The Python client against a real server, over a network that loses replies."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent
from threading import Event

import grpc
import pytest

import atende_client
from atende.v1.customers_pb2 import CreateCustomerRequest
from atende.v1.customers_pb2_grpc import CustomerServiceStub
from atende.v1.engine_pb2 import EndUser, ListActionsRequest
from atende.v1.engine_pb2_grpc import EngineServiceStub
from atende.v1.keys_pb2 import CreateKeyRequest, ListKeysRequest
from atende.v1.keys_pb2_grpc import KeyServiceStub
from atende.v1.turns_pb2 import TurnConversation, TurnUser
from atende_client import Client, answer, ask, plan, resume, step, turn
from tests.e2e.harness import ADMIN_TOKEN, eventually, free_port
from tests.standins import replies
from tests.standins.certificates import serving_as
from tests.standins.providers import Raw
from tests.standins.proxy import LossyProxy

pytestmark = pytest.mark.sqlite

HELLO = step("respondToUser", message="Olá!")
NEW_NOTE = {"operation": "create", "collection": "notas", "data": {"texto": "oi"}}
TWO_QUESTIONS = (
    step("interruptForInput", question="Quer o boleto?"),
    step("interruptForInput", question="Cancelar o plano?"),
    HELLO,
)


@pytest.fixture
def proxy(server):
    with LossyProxy(server.port) as proxy:
        yield proxy


@pytest.fixture
def client(proxy, tenant):
    with Client(proxy.url, tenant.token) as client:
        yield client


def listed(tenant, path):
    return tenant.http.get(f"/ai/{path}").raise_for_status().json()["data"]


def with_notes(tenant):
    schema = {"type": "object", "properties": {"texto": {"type": "string"}}}
    tenant.http.post("/ai/collections", json={"name": "notas", "description": "Notas", "schema": schema})
    return lambda: len(listed(tenant, "collections/notas/records"))


def with_agent(tenant):
    """The id of a channel that an agent answers."""

    def post(path, **body):
        return tenant.http.post(f"/ai/{path}", json=body).raise_for_status().json()

    channel = post("channels", name="WhatsApp", kind="whatsapp")["id"]
    post("agents", id="ana", config={"name": "Ana", "channel_account_id": channel})
    post("agents/ana/publish", expected_revision="1")
    post("agents/ana/operation", expected_revision="1", active=True)
    return channel


def failure(call, *arguments):
    with pytest.raises(atende_client.AtendeError) as raised:
        call(*arguments)
    return raised.value


def kind(error):
    return type(error).__name__, error.reason


def test_a_run_whose_reply_is_lost_twice_writes_once(client, proxy, tenant):
    notes = with_notes(tenant)
    proxy.lose("execution_completed")
    proxy.lose("execution_completed")

    result = client.run(plan(step("formFlowCrud", **NEW_NOTE), HELLO))

    assert result.success
    assert (proxy.lost, notes(), len(listed(tenant, "runs"))) == (2, 1, 1)


def test_a_request_sent_twice_is_two_runs_unless_it_has_a_key(client):
    plain, keyed = plan(HELLO), plan(HELLO, request_key="mine")

    assert client.run(plain).intent_id != client.run(plain).intent_id
    assert client.run(keyed).intent_id == client.run(keyed).intent_id


@pytest.mark.parametrize("send", [Client.run, lambda *call: [*Client.stream(*call)][-1].result], ids=["run", "stream"])
def test_a_retried_yes_does_not_answer_the_next_question(client, proxy, send):
    first = client.run(plan(*TWO_QUESTIONS))
    proxy.lose("execution_interrupted")

    second = send(client, answer(first, "sim"))

    assert proxy.lost == 1
    assert (second.interruption_payload.question, second.continuation_depth) == ("Cancelar o plano?", 1)
    assert kind(failure(client.run, answer(first, "sim"))) == ("Conflict", "not_interrupted")
    assert client.run(resume(first.intent_id)).pause_id == second.pause_id


def test_a_result_with_no_question_cannot_be_answered(client):
    with pytest.raises(ValueError, match="no question"):
        answer(client.run(plan(HELLO)), "sim")


def test_a_public_key_asks_and_answers_as_its_end_user(server, tenant):
    ana = EndUser(ref="ana")
    with Client(server.url, tenant.key("runs:end_user")) as client:
        paused = client.run(plan(*TWO_QUESTIONS[1:], on_behalf_of=ana))

        assert kind(failure(client.run, answer(paused, "não"))) == ("Forbidden", "forbidden")
        assert client.run(answer(paused, "não", on_behalf_of=ana)).success


def test_a_failed_run_is_a_result_that_can_be_resumed(client, provider):
    provider.script(Raw(401, {"error": {"message": "bad key"}}), replies.small_talk("Olá!"))

    failed = client.run(ask("oi"))

    assert (failed.success, failed.error_code, len(provider.requests)) == (False, "model_auth", 1)
    assert client.run(resume(failed.intent_id)).final_answer.message == "Olá!"


def test_a_broken_stream_keeps_its_result_and_repeats_no_event(client, proxy, tenant, provider):
    notes, written = with_notes(tenant), Event()
    provider.script(replies.plan(("formFlowCrud", NEW_NOTE)))
    provider.respond = lambda _: written.wait(60) and replies.answer("Anotado.")
    proxy.lose("execution_completed")
    events = []

    for event in client.stream(ask("Anote: oi")):
        events.append((event.type, event.round))
        if event.type == "step_completed":
            written.set()

    assert events[:3] == [("plan_created", 1), ("step_started", 1), ("step_completed", 1)]
    assert len(events) == len(set(events))
    assert (event.result.final_answer.message, proxy.lost, notes()) == ("Anotado.", 1, 1)


def test_leaving_a_stream_does_not_stop_its_run(client, tenant, provider):
    left = Event()
    provider.script(replies.search_plan("carência"))
    provider.respond = lambda _: left.wait(60) and replies.answer("Não sei.", used=())
    events = client.stream(ask("Qual é a carência?"))

    assert next(events).type == "plan_created"
    events.close()
    left.set()

    eventually(lambda: [run["status"] for run in listed(tenant, "runs")] == ["completed"])


@pytest.mark.slow
def test_a_stream_and_an_answer_outlive_kill_9_and_repeat_nothing(start_server, provider):
    server = start_server()
    tenant = server.new_customer()
    notes = with_notes(tenant)
    with Client(server.url, tenant.token, retries=60) as client, ThreadPoolExecutor() as pool:
        provider.script(replies.question_plan("Quer o boleto?"), Raw(delay=60))
        saying_yes = pool.submit(client.run, answer(client.run(ask("Meu plano")), "sim"))
        eventually(lambda: len(provider.requests) == 2)
        # In a caller's plan the model writes the answer within its step, so the crash cuts off a step that has started.
        provider.script(Raw(delay=60))
        streaming = pool.submit(list, client.stream(plan(step("formFlowCrud", **NEW_NOTE), step("respondToUser"))))
        eventually(lambda: len(provider.requests) == 3)
        provider.respond = lambda request: (
            replies.question_plan("Cancelar o plano?") if "Meu plano" in request.user else replies.answer("Anotado.")
        )

        server.kill9()
        server.start()
        second, events = saying_yes.result(), streaming.result()

    assert (second.interruption_payload.question, second.continuation_depth) == ("Cancelar o plano?", 1)
    assert [event.step_number for event in events if event.type == "step_started"] == [1, 2]
    assert events[-1].result.final_answer.message == "Anotado."
    assert (notes(), len(listed(tenant, "runs"))) == (1, 2)


def test_a_turn_whose_reply_is_lost_is_answered_once(client, proxy, tenant, provider):
    sender = {"user": TurnUser(ref="usr_ana"), "conversation": TurnConversation(key="ana", channel="whatsapp")}
    message = turn(with_agent(tenant), "oi", **sender)
    provider.script(replies.small_talk("Olá, Ana!"), replies.small_talk("Olá de novo!"))
    proxy.lose("Olá, Ana!")

    assert client.take_turn(message).outputs[0].text == "Olá, Ana!"
    assert (proxy.lost, len(provider.requests)) == (1, 1)
    assert client.take_turn(message).outputs[0].text == "Olá de novo!"


def test_a_management_read_is_tried_again_and_a_write_is_not(proxy, tenant):
    with Client(proxy.url, ADMIN_TOKEN) as client:
        keys = KeyServiceStub(client.channel)
        proxy.lose("the-new-key")
        error = failure(
            keys.CreateKey, CreateKeyRequest(customer_id=tenant.id, scopes=["data:read"], name="the-new-key")
        )
        proxy.lose("the-new-key")
        found = keys.ListKeys(ListKeysRequest(customer_id=tenant.id)).data

    assert kind(error) == ("Unavailable", "unavailable")
    assert (proxy.lost, [key.name for key in found].count("the-new-key")) == (2, 1)


def test_a_timeout_gives_the_key_that_finds_the_run_again(server, tenant, client, provider):
    late = Event()
    provider.respond = lambda _: late.wait(60) and replies.small_talk("Olá!")
    with Client(server.url, tenant.token, timeout=1) as impatient:
        error = failure(impatient.run, ask("oi"))
    eventually(lambda: provider.requests)
    late.set()

    assert kind(error) == ("Timeout", "timeout")
    assert client.run(ask("oi", request_key=error.request_key)).success
    assert len(provider.requests) == 1


def test_each_refusal_is_its_own_exception(server, tenant, client):
    client.run(plan(HELLO, request_key="taken"))
    broke = server.new_customer(monthly_budget_usd=0)
    with Client(server.url, "wrong") as stranger, Client(server.url, ADMIN_TOKEN, customer=broke.id) as admin:
        taken = CreateCustomerRequest(id=tenant.id, name="Loja")
        errors = [
            failure(stranger.run, ask("oi")),
            failure(KeyServiceStub(client.channel).ListKeys, ListKeysRequest()),
            failure(list, client.stream(resume("nothing"))),
            failure(client.run, ask("oi", request_key="taken")),
            failure(CustomerServiceStub(admin.channel).CreateCustomer, taken),
            failure(client.run, ask("x" * 2**21)),
            failure(admin.run, ask("oi")),
            failure(client.run, plan(step("fly"))),
        ]

    assert [kind(error) for error in errors] == [
        ("Unauthenticated", "unauthenticated"),
        ("Forbidden", "forbidden"),
        ("NotFound", "not_found"),
        ("Conflict", "request_key_reused"),
        ("Conflict", "already_exists"),
        ("TooLarge", "too_large"),
        ("BudgetExceeded", "budget_exceeded"),
        ("Invalid", "invalid"),
    ]
    assert "fly" in str(errors[-1])


def test_a_rate_limit_is_waited_out_only_if_the_timeout_allows(server, tenant, monkeypatch):
    waits = []
    request = plan(HELLO, on_behalf_of=EndUser(ref="ana"), request_key="one")
    with Client(server.url, tenant.token, timeout=10) as hurried:
        error = failure(lambda: [hurried.run(request) for _ in range(121)])
    with Client(server.url, tenant.token, retries=1) as patient, monkeypatch.context() as patch:
        patch.setattr(time, "sleep", waits.append)
        failure(patient.run, request)

    assert kind(error) == ("RateLimited", "rate_limited")
    assert waits == [pytest.approx(error.retry_after, abs=5)]


def test_a_refused_retry_does_not_hide_that_the_run_may_have_happened(proxy, tenant):
    ana = EndUser(ref="ana")
    with Client(proxy.url, tenant.token, retries=1) as client:
        for _ in range(119):
            client.run(plan(HELLO, on_behalf_of=ana, request_key="earlier"))
        proxy.lose("execution_completed")
        error = failure(client.run, plan(HELLO, on_behalf_of=ana))

    assert (kind(error), len(listed(tenant, "runs"))) == (("Unavailable", "unavailable"), 2)
    assert error.request_key
    assert error.retry_after


def test_a_server_that_is_not_there_is_unavailable_and_nothing_is_printed():
    code = f"""
        from atende_client import Client, Unavailable, ask
        try:
            Client("http://127.0.0.1:{free_port()}", retries=1).run(ask("oi"))
        except Unavailable as error:
            print(error.reason)
    """
    done = subprocess.run([sys.executable, "-c", dedent(code)], capture_output=True, text=True, timeout=120)

    assert (done.stdout, done.stderr) == ("unavailable\n", "")


def test_a_reply_may_pass_grpcs_default_size(client):
    text = "x" * 1900
    first = step("presentVisualBlocksV2", blocks=[{"type": "table", "columns": ["a"], "rows": [[text]] * 100}])
    result = client.run(plan(first, *[step("presentVisualBlocksV2", blocks="{{1.blocks}}")] * 14))

    assert result.success, result.error
    assert result.ByteSize() > 4 * 2**20


def test_https_is_tls_that_checks_the_certificate(server, tenant, tmp_path):
    certificate = tmp_path / "certificate.pem"
    with LossyProxy(server.port, serving_as("127.0.0.1", certificate)) as front:
        trusted = grpc.ssl_channel_credentials(certificate.read_bytes())
        with Client(front.url, tenant.token, tls=trusted) as client:
            assert EngineServiceStub(client.channel).ListActions(ListActionsRequest()).data.actions
        with Client(front.url, tenant.token, retries=0) as client:
            assert "CERTIFICATE_VERIFY_FAILED" in str(failure(client.run, plan(HELLO)))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"url": "127.0.0.1:8080"}, "url"),
        ({"url": "http://127.0.0.1:8080/ai"}, "url"),
        ({"url": "http://127.0.0.1:8080", "tls": grpc.ssl_channel_credentials()}, "tls"),
        ({"url": "http://127.0.0.1:8080", "token": "sec\nret"}, "token"),
    ],
)
def test_a_bad_setting_is_named(arguments, named):
    with pytest.raises(ValueError, match=f"^{named}: "):
        Client(**arguments)
