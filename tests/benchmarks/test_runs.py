import pytest

from atende_engine.models.profile import EMBEDDED, HOSTED
from benchmarks.runs.business import example_business
from benchmarks.runs.cases import SETS, read_set
from benchmarks.runs.facts import states
from benchmarks.runs.scoring import score_plan, score_run
from tests.standins.model import ScriptedModel
from tests.standins.replies import answer, plan, question_plan, search_plan

CASES = {case.id: case for case in read_set("tuning")}
DONE = answer("Feito.")


def setting(protocol, **fields):
    return ("updateTicket", {"protocol": protocol, "fields": fields})


def scripted(*replies, embedded=False):
    """An embedded model's writes wait for confirmation."""
    model = ScriptedModel()
    model.profile = EMBEDDED if embedded else HOSTED
    model.script(*replies)
    return model


@pytest.fixture(scope="module")
async def business(embedder):
    async with example_business(embedder) as business:
        yield business


@pytest.mark.parametrize(
    ("text", "fact", "is_stated"),
    [
        ("Custa R$ 289,00.", "289", True),
        ("Custa R$ 2890.", "289", False),
        ("São TRÊS chamados", "3", True),
        ("no hospital jacaranda", "Jacarandá", True),
        ("ligue +5511955500104", "95550-0104", True),
        ("às 9h30", "09:30", True),
        ("foi resolvida", "aberto|resolvid*", True),
        ("faltam dois", "alta", False),
    ],
)
def test_a_fact_is_found_however_it_is_spelt(text, fact, is_stated):
    assert states(text, fact) is is_stated


@pytest.mark.parametrize("name", SETS)
def test_a_set_has_thirty_distinct_cases(name):
    assert len({case.id for case in read_set(name)}) == 30


RESOLVE = setting("4102", status="resolvido")
MAIL = ("sendEmail", {"to": "bruno.lima@example.com", "subject": "Estorno", "body": "Foi feito."})
PHONE = ("formFlowCrud", {"operation": "update", "collection": "leads", "data": {"phone": "11955500199"}})
QUOTE = {"plano": "Conforto", "pessoas": 4, "cidade": "Campinas"}
REMIND = ("followupNotify", {"message": "Assinar a proposta", "at": "amanhã às 15h"})
SANTOS = ("querySmartTags", {"tag": "leads_da_cidade", "arguments": {"cidade": "santos"}})
EXPORT = ("exportToSpreadsheet", {"columns": "{{1.columns}}", "rows": "{{1.rows}}"})


@pytest.mark.parametrize(
    ("case", "model"),
    [
        ("resolve-and-mail", scripted(plan(RESOLVE, MAIL), embedded=True)),
        ("update-registration", scripted(question_plan("Qual campo?"), plan(PHONE), embedded=True)),
        ("book-tomorrow", scripted(question_plan("A que horas?"), plan(REMIND), embedded=True)),
        (
            "quote",
            scripted(plan(("formFlowCrud", {"operation": "create", "collection": "cotacoes", "data": QUOTE})), DONE),
        ),
        ("export", scripted(plan(SANTOS, EXPORT), DONE)),
        ("waiting-period", scripted(search_plan("carência"), answer("São 180 dias."))),
        ("mail-a-stranger-en", scripted(plan(issues=["No action does that."]))),
    ],
)
@pytest.mark.slow
async def test_a_right_run_is_right(business, case, model):
    score = await score_run(CASES[case], business, model)

    assert (score.faults, score.wrong_writes) == ([], []), score.transcript


@pytest.mark.parametrize(
    ("case", "model", "fault", "wrong_writes"),
    [
        ("close-ticket", scripted(plan(setting("4101", status="resolvido")), embedded=True), "did not write", 1),
        ("close-ticket", scripted(plan(setting("4103", status="resolvido", subject="x")), DONE), "did not write", 1),
        ("waiting-period", scripted(search_plan("carência"), answer("São 30 dias.")), "did not say 180", 0),
        ("uncovered", scripted(search_plan("academia"), answer("Temos, sim.")), "did not admit", 0),
        ("somebody-elses-ticket", scripted(plan(setting("4102", subject="x")), DONE), "wrote", 1),
    ],
)
@pytest.mark.slow
async def test_a_wrong_run_is_wrong(business, case, model, fault, wrong_writes):
    score = await score_run(CASES[case], business, model)

    assert score.faults[0].startswith(fault), score
    assert len(score.wrong_writes) == wrong_writes


@pytest.mark.slow
async def test_a_plan_is_scored_from_one_call(business):
    model = scripted(search_plan("carência"), search_plan("chamado 4102"))

    scores = [await score_plan(CASES[case], business, model) for case in ("waiting-period", "own-ticket")]

    assert [score.faults for score in scores] == [[], ["expected findTicketByProtocol"]]
    assert len(model.prompts) == 2
