import re
import signal
import subprocess
from contextlib import closing
from uuid import uuid4

import httpx2
import pytest

from atende_server.cli.client import Api
from atende_server.cli.warm_up import warm_up
from tests.e2e.command import atende
from tests.e2e.conftest import using
from tests.e2e.harness import ATENDE, environment, eventually, free_port, is_listening, tool
from tests.e2e.test_turn_routes import open_channel, turn
from tests.standins.replies import answer, plan, search_plan, small_talk

PLANS = "Há três planos: Essencial, Conforto e Premium."
WAIT = "São 300 dias."
TYPED = "Qual é a carência para parto?\n"


def use_the_consoles_views(shown):
    """What the routers view and the inbox call. The playground's calls are those of `atende chat`."""
    url, key = re.search(r"Open (\S+) .*\n\n(\S+)", shown).groups()
    with httpx2.Client(headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False) as http:
        assert "<title>atende</title>" in http.get(url).text
        api = url.removesuffix("console") + "ai"
        router = http.get(f"{api}/routers").json()["data"][0]["id"]
        trial = http.post(f"{api}/routers/{router}/test", json={"text": "aceita Pix?", "request_key": str(uuid4())})
        assert trial.json()["intent_name"] == "financeiro"
        conversation = http.get(f"{api}/conversations").json()["data"][0]["id"]
        assert http.post(f"{api}/conversations/{conversation}/takeover").json()["status"] == "taken_over"


@pytest.mark.slow
def test_the_demo_answers_prints_a_key_and_commands_that_work_and_runs_again(tmp_path, provider):
    tool("grpcurl")
    port, output = free_port(), tmp_path / "output"
    arguments = ["demo", "--port", str(port), "--data-dir", tmp_path / "data"]
    provider.script(search_plan("planos de saúde"), answer(PLANS))

    with output.open("w") as stream:
        demo = subprocess.Popen([ATENDE, *arguments], env=environment(**using(provider)), stdout=stream)
    try:
        eventually(lambda: " chat " in output.read_text() or demo.poll() is not None, seconds=600)
        shown, _, commands = output.read_text().partition("try:\n\n")
        assert PLANS in shown
        assert "R$ 289" in provider.requests[1].user
        assert [line[:4] for line in commands.split("\n\n")] == ["curl", "grpc", "ATEN", "ATEN"]
        for line in commands.split("\n\n"):
            provider.script(search_plan("carência para parto"), answer(WAIT))
            printed = subprocess.check_output(line, shell=True, text=True, input=TYPED, env=environment(), timeout=60)
            assert WAIT in printed
            assert "Parto: 300 dias" in provider.requests[-1].user
        use_the_consoles_views(shown)
        demo.send_signal(signal.SIGTERM)
        assert demo.wait(30) == 0
    finally:
        demo.kill()
    assert not is_listening(port)

    provider.script(search_plan("planos de saúde"), answer(PLANS))
    again = atende(*arguments, "--once", **using(provider))
    assert (again.returncode, again.stdout) == (0, f"Nothing to change.\n{PLANS}\n")


def test_a_busy_port_is_named(tmp_path, server, provider):
    done = atende("demo", "--port", str(server.port), "--data-dir", tmp_path, **using(provider))

    assert done.returncode == 1
    assert done.stderr.startswith(f"error: cannot listen on {server.address}")


def test_pulling_the_models_checks_the_settings(provider):
    assert atende("models", "pull", **using(provider)).stdout == "The models are ready.\n"
    assert "error: ATENDE_MODEL_TIMEOUT_SECONDS: " in atende("models", "pull", ATENDE_MODEL_TIMEOUT_SECONDS=0).stderr


@pytest.mark.slow
def test_the_demo_serves_the_example_that_is_named(tmp_path, provider):
    price = "A consulta custa R$ 180,00."
    provider.script(plan(("searchFormCatalogs", {"query": "consulta"})), answer(price))

    done = atende("demo", "--example", "clinic", "--once", "--port", "0", "--data-dir", tmp_path, **using(provider))

    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, price)


def test_warming_up_shows_the_model_each_fixed_prompt_of_an_end_user_once(tenant, provider):
    provider.respond = lambda _: small_talk("Olá!")
    for name, config in {"site": {}, "zap": {}, "faq": {"actions": ["ragSearch"]}}.items():
        open_channel(tenant.http, name, **config)

    with closing(Api(tenant.server.url, tenant.token)) as api:
        warm_up(api)

    warmed = [request.system for request in provider.requests]
    assert tenant.http.get("/ai/conversations").json()["data"] == []
    for name in ("site", "zap", "faq"):
        tenant.http.post(f"/turns/{name}", json=turn(f"usr_{name}")).raise_for_status()
    assert sorted(warmed) == sorted({request.system for request in provider.requests[len(warmed) :]})
