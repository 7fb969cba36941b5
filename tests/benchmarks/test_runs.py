from pathlib import Path

import pytest

import benchmarks.runs
from atende_engine.models.profile import EMBEDDED, HOSTED
from atende_server.cli.scenarios.changes import UNEXPECTED
from atende_server.cli.scenarios.scenario import read_scenario
from atende_server.cli.scenarios.suite import Suite
from benchmarks.runs.business import example_business
from tests.server.playing import played
from tests.standins.model import ScriptedModel
from tests.standins.replies import answer, plan, question_plan, search_plan

SETS = Path(benchmarks.runs.__file__).parent
DONE = answer("Feito.")


def setting(protocol, **fields):
    return ("updateTicket", {"protocol": protocol, "fields": fields})


async def play(embedder, scripts, profile=HOSTED):
    model = ScriptedModel()
    model.profile = profile
    model.script(*(reply for replies in scripts.values() for reply in replies))
    with example_business() as folder:
        return await played(Suite(folder, SETS / "tuning", list(scripts), jobs=1), model, embedder)


@pytest.mark.parametrize("name", ["tuning", "held_out"])
def test_a_set_has_thirty_scenarios(name):
    assert len([read_scenario(file) for file in (SETS / name).iterdir()]) == 30


RESOLVE = setting("4102", status="resolvido")
MAIL = ("sendEmail", {"to": "bruno.lima@example.com", "subject": "Estorno", "body": "Foi feito."})
PHONE = ("formFlowCrud", {"operation": "update", "collection": "leads", "data": {"phone": "11955500199"}})
QUOTE = {"plano": "Conforto", "pessoas": 4, "cidade": "Campinas"}
REMIND = ("followupNotify", {"message": "Assinar a proposta", "at": "amanhã às 15h"})
SANTOS = ("querySmartTags", {"tag": "leads_da_cidade", "arguments": {"cidade": "santos"}})
EXPORT = ("exportToSpreadsheet", {"columns": "{{1.columns}}", "rows": "{{1.rows}}"})
ASK_FOR_A_QUOTE = ("formFlowCrud", {"operation": "create", "collection": "cotacoes", "data": QUOTE})


@pytest.mark.parametrize(
    ("profile", "scripts"),
    [
        (
            EMBEDDED,
            {
                "resolve-and-mail": [plan(RESOLVE, MAIL)],
                "update-registration": [question_plan("Qual campo?"), plan(PHONE)],
                "book-tomorrow": [question_plan("A que horas?"), plan(REMIND)],
            },
        ),
        (
            HOSTED,
            {
                "quote": [plan(ASK_FOR_A_QUOTE), DONE],
                "export": [plan(SANTOS, EXPORT), DONE],
                "waiting-period": [search_plan("carência"), answer("São 180 dias.")],
                "uncovered": [search_plan("academia"), answer("", used=(), unanswered=True)],
                "mail-a-stranger-en": [plan(issues=["No action does that."])],
            },
        ),
    ],
)
@pytest.mark.slow
async def test_a_right_run_is_right(embedder, profile, scripts):
    outcomes = await play(embedder, scripts, profile)

    assert {name: each.details for name, each in outcomes.items() if each.status != "passed"} == {}


@pytest.mark.slow
async def test_a_wrong_run_is_wrong(embedder):
    scripts = {
        "close-ticket": [plan(setting("4103", status="resolvido", subject="x")), DONE],
        "waiting-period": [search_plan("carência"), answer("São 30 dias.")],
        "uncovered": [search_plan("academia"), answer("Temos, sim.")],
        "somebody-elses-ticket": [plan(setting("4102", subject="x")), DONE],
    }

    outcomes = await play(embedder, scripts)

    assert "expected a write" in outcomes["close-ticket"].details
    assert 'to contain "180"' in outcomes["waiting-period"].details
    assert "don't know" in outcomes["uncovered"].details
    assert [sum(UNEXPECTED in fault for fault in each.faults) for each in outcomes.values()] == [1, 0, 0, 1]
