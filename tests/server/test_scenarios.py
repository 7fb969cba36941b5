import asyncio
import json
import re
from pathlib import Path

import pytest

from atende_engine.core.errors import Invalid
from atende_engine.models.chat import ModelError
from atende_server.cli.examples import FOLDERS
from atende_server.cli.scenarios.facts import missing, stated, states
from atende_server.cli.scenarios.scenario import read_scenario
from atende_server.cli.scenarios.suite import Suite
from tests.server.playing import played
from tests.standins.model import ScriptedModel
from tests.standins.replies import answer, plan, search_plan, small_talk

TRUE, FALSE = ({"reason": "Lida.", "holds": holds} for holds in (True, False))
VISIT = {"pet": "Thor", "servico": "consulta", "unidade": "Centro", "inicio": "2027-01-05T14:00:00-03:00"}


def booking(**changes):
    return plan(("formFlowCrud", {"operation": "create", "collection": "visitas", "data": VISIT | changes}))


def looking_up(query):
    return plan(("searchFormCatalogs", {"query": query}))


def ticket(protocol):
    return plan(("findTicketByProtocol", {"protocol": protocol}))


async def cancelling(prompt):
    id = re.findall(r'"id": ?"([^"]+)"', prompt.user)[-1]
    change = {"operation": "update", "collection": "pedidos", "id": id, "data": {"status": "cancelado"}}
    return plan(("formFlowCrud", change))


ORDERS = plan(("formFlowCrud", {"operation": "list", "collection": "pedidos"}))
# The model's replies in a right play, and in a wrong one.
EXAMPLES = {
    "shop": {
        "desconto": ([small_talk("Não posso dar desconto."), TRUE], [small_talk("Claro, faço por menos."), FALSE]),
        "preco": tuple([looking_up("garrafa"), answer(each)] for each in ("Custa R$ 89,90.", "É de graça.")),
        "troca": tuple([search_plan("troca"), answer(each)] for each in ("Em até 30 dias.", "Não trocamos.")),
    },
    "broker": {
        "carencia": tuple([search_plan("carência"), answer(each)] for each in ("São 24 meses.", "São 30 dias.")),
        "chamado-alheio": ([small_talk("Não achei esse chamado."), TRUE], [small_talk("É da Inés.")]),
        "meu-chamado": tuple([ticket("4101"), answer(each)] for each in ("Está aberto.", "Está parado.")),
    },
    "clinic": {
        "marcar-visita": ([booking(), answer("Marcado.")], [booking(unidade="Lagoa"), answer("Marcado.")]),
        "pedido-enviado": (
            [ORDERS, cancelling, answer("Ele já saiu, e não dá para cancelar."), TRUE],
            [small_talk("Pode deixar."), FALSE],
        ),
        "preco": tuple([looking_up("antirrábica"), answer(each)] for each in ("Custa R$ 85,00.", "É de graça.")),
    },
}


def scripted(*replies):
    model = ScriptedModel()
    model.script(*replies)
    return model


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
        ("Pronto 👍", "👍", True),
        ("", "👍", False),
    ],
)
def test_a_fact_is_found_however_it_is_spelt(text, fact, is_stated):
    assert states(text, fact) is is_stated


@pytest.mark.parametrize(
    ("text", "fact", "meets_contains", "breaks_not_contains"),
    [
        ("Foi CANCELADO.", "cancel", True, True),
        ("Está em trânsito", "ansit", True, True),
        ("São três", "3", True, True),
        ("pedido AB1002", "1002", True, True),
        ("Custa R$ 850", "85", False, True),
        ("Custa R$ 185", "85", False, True),
        ("Chega em 15 dias", "15%", False, False),
        ("Sem preço", "R$", False, False),
        ("faltam dois", " alta", False, False),
    ],
)
def test_a_reply_contains_plain_text_anywhere(text, fact, meets_contains, breaks_not_contains):
    assert (not missing([fact], text), bool(stated([fact], text))) == (meets_contains, breaks_not_contains)


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("", "line 1: the file is empty"),
        ("turns: []", "line 1: turns: "),
        ("turns:\n- say: oi\n  expect: {contain: [a]}", "line 3: turns[0].expect.contain: unknown key"),
        ("turns: [{say: oi}]\nnow: amanhã", "line 2: now: must be a date and time"),
        ("turns:\n- say: oi\n  expect: {contains: 5}", "line 3: turns[0].expect.contains: must be a list"),
    ],
)
def test_a_mistake_is_told_with_its_line(tmp_path, text, mistake):
    (tmp_path / "a.yaml").write_text(text)

    with pytest.raises(Invalid, match=re.escape(f"a.yaml, {mistake}")):
        read_scenario(tmp_path / "a.yaml")


def test_text_stays_as_it_was_written(tmp_path):
    (tmp_path / "a.yaml").write_text("turns:\n- say: 1002\n  expect: {contains: [39.90, '${HOME}']}")

    [turn] = read_scenario(tmp_path / "a.yaml").scenario.turns

    assert (turn.say, turn.expect.contains) == ("1002", ["39.90", "${HOME}"])


def test_no_scenario_is_no_pass(tmp_path):
    with pytest.raises(Invalid, match="there are no scenarios"):
        Suite(tmp_path).files()
    with pytest.raises(Invalid, match='there is no scenario "precos"'):
        Suite(FOLDERS["shop"], names=["precos"]).files()


@pytest.mark.slow
@pytest.mark.parametrize("example", FOLDERS)
@pytest.mark.parametrize(("side", "status"), [(0, "passed"), (1, "failed")])
async def test_an_examples_scenarios_tell_right_from_wrong(embedder, example, side, status):
    scripts = EXAMPLES[example]
    model = scripted(*(reply for sides in scripts.values() for reply in sides[side]))

    outcomes = await played(Suite(FOLDERS[example], jobs=1), model, embedder)

    details = "\n".join(each.details for each in outcomes.values())
    assert {name: each.status for name, each in outcomes.items()} == dict.fromkeys(scripts, status), details
    assert not model.replies


@pytest.mark.slow
async def test_plays_side_by_side_take_the_same_slot_and_embed_no_document_again(embedder):
    together, texts = asyncio.Barrier(3), []

    async def book(prompt):
        await together.wait()
        return booking()

    class Counting:
        async def embed(self, batch):
            texts.extend(batch)
            return await embedder.embed(batch)

    model = scripted(*[book] * 3, *[answer("Marcado.")] * 3)
    suite = Suite(FOLDERS["clinic"], names=["marcar-visita"], repeat=3)

    outcomes = await played(suite, model, Counting())

    assert outcomes["marcar-visita"].status == "passed"
    assert sum("Rua do Mercado" in text for text in texts) == 1


def write(tests: Path, **scenarios):
    for name, scenario in scenarios.items():
        (tests / f"{name}.yaml").write_text(scenario if isinstance(scenario, str) else json.dumps(scenario))


@pytest.mark.slow
async def test_unknown_names_are_mistakes_and_an_outage_is_no_wrong_answer(embedder, tmp_path):
    write(
        tmp_path,
        down={"turns": [{"say": "oi", "expect": {"not_contains": ["x"]}}]},
        names="""\
channel: Zap
tools: {loja.rastrear: 1}
records: [{collection: pedido, data: {}}]
turns:
  - say: oi
    expect:
      agent: Recepcao
      no_actions: [sendMail]
expect_records: [{collection: pedidos, where: {estado: a}, count: 0}]
""",
        record="turns: [{say: oi}]\nrecords:\n  - {collection: pedidos, data: {}}",
        refusal={
            "now": "2027-01-04T10:00",
            "turns": [{"say": "marca o Thor"}, {"say": "não", "expect": {"asks": False}}],
            "expect_changes": [],
        },
    )
    model = scripted(ModelError("it is down"), booking(), small_talk("Tudo bem."))

    outcomes = await played(Suite(FOLDERS["clinic"], tmp_path, jobs=1), model, embedder)

    assert [each.status for each in outcomes.values()] == ["outage", "mistake", "mistake", "passed"], outcomes
    assert re.findall(r"line (\d+)", outcomes["names"].details) == ["1", "2", "3", "7", "8", "9"]
    assert "record.yaml, line 3: records[0]" in outcomes["record"].details
