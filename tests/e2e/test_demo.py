import signal
import subprocess

from tests.e2e.command import atende
from tests.e2e.conftest import using
from tests.e2e.harness import ATENDE, environment, eventually, free_port, is_listening, tool
from tests.standins.replies import answer, search_plan

PLANS = "Há três planos: Essencial, Conforto e Premium."
WAIT = "São 300 dias."
TYPED = "Qual é a carência para parto?\n"


def test_the_demo_answers_prints_commands_that_work_and_runs_again(tmp_path, provider):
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
