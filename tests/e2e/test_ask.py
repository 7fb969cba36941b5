import re

import pytest

from tests.e2e.command import atende
from tests.e2e.harness import free_port
from tests.standins.providers import Raw
from tests.standins.replies import answer, question_plan, search_plan, small_talk


@pytest.fixture
def ask(server, tenant):
    return lambda *arguments, **options: atende("ask", *arguments, server=server, **{"token": tenant.token} | options)


def run_to_resume(done):
    return re.search(r"--resume ([\w-]+)", done.stderr)[1]


def test_the_steps_are_shown_and_only_the_answer_is_output(server, tenant, provider):
    tenant.add_document("Horários", "Abrimos às 6h.")
    provider.script(search_plan("horário"), answer("Às 6h."))

    done = atende("ask", "Quando abre?", "--customer", tenant.id, server=server)

    assert (done.returncode, done.stdout) == (0, "Às 6h.\n")
    assert '1. ragSearch {"query": "horário"' in done.stderr
    assert re.findall(r"Round \d|✓ \d\. \w+", done.stderr) == [
        "Round 1",
        "✓ 1. ragSearch",
        "Round 2",
        "✓ 2. respondToUser",
    ]


@pytest.mark.parametrize(
    ("options", "typed", "meant"),
    [(["Telefone", "E-mail"], "\n2\n", "E-mail"), (["Telefone"], "o CEP\n", "o CEP"), (["2", "4"], "2\n", "2")],
)
def test_a_pause_is_answered_by_number_or_in_words(ask, tenant, provider, options, typed, meant):
    provider.script(question_plan("Qual?", *options), small_talk("Certo."))

    done = ask("Atualize meu cadastro", "--as", "ana", typed=typed, token=tenant.key("runs:end_user"))

    assert done.stdout == "Certo.\n"
    [run] = tenant.http.get("/ai/runs").json()["data"]
    assert run["on_behalf_of"]["ref"] == "ana"
    assert tenant.run(intentId=run["id"])["steps"][0]["result"] == {"userResponse": meant}


def test_a_pause_with_nobody_there_can_be_resumed(ask, provider):
    provider.script(question_plan("Qual campo?", "Telefone"), small_talk("Certo."))

    paused = ask("Atualize meu cadastro")

    assert paused.returncode == 3
    assert "Qual campo?\n  1) Telefone" in paused.stderr
    assert ask("--resume", run_to_resume(paused), typed="1\n").stdout == "Certo.\n"


def test_a_failed_run_exits_with_its_cause_and_can_be_resumed(ask, provider):
    provider.script(Raw(401, {"error": {"message": "bad key"}}), small_talk("Olá!"))

    done = ask("Oi")

    assert (done.returncode, done.stdout) == (1, "")
    run = re.search(r"error: run (\S+) failed \(model_\w+\)", done.stderr)[1]
    assert ask("--resume", run).stdout == "Olá!\n"


def test_a_dropped_request_is_sent_again_under_the_same_key(provider):
    provider.respond = lambda request: Raw(None)

    done = atende("ask", "Oi", ATENDE_URL=provider.url)

    first, *again = [request.body for request in provider.requests]
    assert first["requestKey"]
    assert again == [first, first]
    assert (done.returncode, done.stderr) == (1, f"error: the connection to {provider.url} was lost\n")


def test_an_answer_cannot_drive_the_terminal(ask, provider):
    provider.script(small_talk("[bold]oi[/nada] :smile: \x1b]x\x07\x9bJ\rfim"))

    assert ask("Oi", FORCE_COLOR="1").stdout == "[bold]oi[/nada] :smile: �]x��J�fim\n"


def test_a_wrong_token_or_address_is_one_clear_line(ask):
    nowhere = f"http://127.0.0.1:{free_port()}"

    assert "set ATENDE_TOKEN" in ask("Oi", token="wrong").stderr
    assert ask("Oi", token="a\nb").stderr == "error: ATENDE_TOKEN: has a character that does not belong there\n"
    assert ask("Oi", ATENDE_URL=nowhere).stderr.startswith(f"error: cannot reach {nowhere}")
    assert ask("Oi", ATENDE_URL="localhost:8080").stderr.startswith("error: ATENDE_URL: must be an address")
