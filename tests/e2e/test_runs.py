import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.harness import error_of, eventually
from tests.standins.providers import Raw
from tests.standins.replies import answer, plan, search_plan, small_talk

WAITING = "A carência para parto é de 300 dias."


def test_a_knowledge_question_is_answered_in_two_model_calls(tenant, provider):
    tenant.add_document("Carências", WAITING)
    provider.script(search_plan("carência parto"), answer("São 300 dias."))

    result = tenant.run(instructions="Quanto tempo espero para o parto?")

    assert result["finalAnswer"] == {"message": "São 300 dias.", "executionStatus": "completed", "blocks": []}
    assert WAITING in provider.requests[1].user
    assert result["metrics"]["totalLlmCalls"] == len(provider.requests) == 2
    assert result["metrics"]["totalTokensUsed"] == {"prompt": 200, "completion": 40}
    assert result["metrics"]["totalCostInDollars"] > 0
    assert (result["error"], result["auditInsight"]) == (None, None)
    assert (
        tenant.http.get(f"/ai/runs/{result['intentId']}").json()["result"]["final_answer"]["message"] == "São 300 dias."
    )


@pytest.mark.slow
def test_runs_paused_or_cut_off_by_kill_9_go_on_and_repeat_no_step(start_server, provider):
    server = start_server(ATENDE_LEASE_SECONDS=10)
    tenant = server.new_customer()
    document = tenant.add_document("Carências", WAITING)
    search = ("ragSearch", {"query": "carência"})
    provider.script(plan(search, ("interruptForInput", {"question": "De qual serviço?"})))
    paused = tenant.run(instructions="Qual é a carência?")
    provider.script(plan(search), Raw(delay=60))
    cut_off = {"instructions": "E a do parto?", "requestKey": "cut-off"}
    with ThreadPoolExecutor() as pool:
        pool.submit(tenant.run, **cut_off)
        eventually(lambda: len(provider.requests) == 3)
        server.kill9()

    server.start()
    tenant.http.delete(f"/ai/documents/{document['id']}").raise_for_status()  # A repeated search would find nothing.
    provider.script(answer("300 dias."), answer("300 dias."))
    continued = tenant.run(intentId=paused["intentId"], continuationInput={"userResponse": "Parto"})
    resumed = tenant.run(**cut_off)

    assert continued["steps"][0] == paused["steps"][0]
    assert [step["action"] for step in continued["steps"]] == ["ragSearch", "interruptForInput", "respondToUser"]
    assert continued["finalAnswer"]["message"] == resumed["finalAnswer"]["message"] == "300 dias."


@pytest.fixture
def impatient(start_server):
    return start_server(ATENDE_MODEL_TIMEOUT_SECONDS=3).new_customer()


def test_a_faulty_provider_gives_a_failed_run_that_names_the_cause_and_can_be_resumed(impatient, provider):
    faults = [
        (Raw(429, {"error": {"message": "sk-stand-in"}}, {"Retry-After": "60"}), "model_rate_limited"),
        (Raw(503, "sk-stand-in", {"Retry-After": "60"}), "model_unavailable"),
        (Raw(401, {"error": {"message": "bad key sk-stand-in"}}), "model_auth"),
        (Raw(200, "<html>sk-stand-in</html>"), "model_bad_reply"),
        ("não sou JSON", "model_bad_reply"),
        (Raw(delay=30), "model_timeout"),
    ]
    provider.script(small_talk("Olá!"))
    impatient.run(instructions="oi")  # The SDK is imported at its first use.
    for fault, code in faults:
        provider.respond = lambda _, fault=fault: fault
        failed = impatient.run(instructions="oi")
        provider.respond = lambda _: small_talk("Olá!")

        assert (failed["success"], failed["errorCode"]) == (False, code)
        assert "openai" in failed["error"]
        assert not any(leak in json.dumps(failed) + impatient.server.log for leak in ("sk-stand-in", "Traceback"))
        assert impatient.run(intentId=failed["intentId"])["success"]


def test_a_public_key_cannot_reach_another_persons_run(tenant):
    asking = {"steps": [{"action": "interruptForInput", "params": {"question": "Qual é o seu CPF?"}}]}
    anas = tenant.run(plan=asking, onBehalfOf={"ref": "ana"})["intentId"]
    public = tenant.client("runs:end_user")

    assert error_of(public.post("/runWithAgents", json={"intentId": anas})) == (403, "forbidden")
    assert error_of(public.post("/runWithAgents", json={"intentId": anas, "onBehalfOf": {"ref": "bia"}}))[0] == 404
    assert public.post("/runWithAgents", json={"intentId": anas, "onBehalfOf": {"ref": "ana"}}).is_success
