import pytest

from atende_engine.routing.local.classifier import Intent
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.routing.local.confidence import LIKELY, SURE

SALES = Intent("vendas", "Preço, disponibilidade e compra de produtos.", ("quanto custa a cadeira?",))
SUPPORT = Intent("suporte", "Problemas com pedido já feito, trocas e entregas.", ("meu pedido não chegou",))
SHOP = (SALES, SUPPORT)
BARE_SHOP = tuple(intent._replace(examples=()) for intent in SHOP)
CLINIC = (
    Intent("agenda", "Marcar, remarcar ou cancelar consultas.", ("quero marcar uma consulta", "tem horário na sexta?")),
    Intent("exames", "Resultados e preparo de exames.", ("meu exame ficou pronto?", "precisa de jejum?")),
    Intent("financeiro", "Boletos, pagamentos e convênios.", ("preciso da segunda via do boleto", "aceitam Unimed?")),
)
COMPLAINTS = (
    "meu pedido não chegou",
    "o produto veio quebrado",
    "quero devolver a compra",
    "a entrega está atrasada",
    "veio faltando uma peça",
    "recebi o item errado",
    "como faço a troca?",
    "quero meu dinheiro de volta",
    "a cadeira veio com defeito",
    "cadê minha encomenda?",
)


@pytest.fixture(scope="module")
def classify(embedder):
    return LocalClassifiers(embedder).classify


@pytest.mark.parametrize(
    ("intents", "text", "expected"),
    [
        (SHOP, "Quero trocar um produto com defeito", "suporte"),
        (SHOP, "quanto custa a mesa?", "vendas"),
        (SHOP, "QUAL O PREÇO DO ARMÁRIO 😍", "vendas"),
        (SHOP, "minha entrega está atrasada. " * 345, "suporte"),
        (BARE_SHOP, "minha entrega está atrasada", "suporte"),
        (BARE_SHOP, "qual o preço do armário", "vendas"),
        ((SUPPORT,), "minha entrega está atrasada", "suporte"),
        (CLINIC, "preciso remarcar minha consulta", "agenda"),
        (CLINIC, "saiu o resultado do exame de sangue?", "exames"),
        (CLINIC, "meu boleto venceu", "financeiro"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
async def test_a_message_reaches_its_member_with_few_examples_or_none(classify, intents, text, expected):
    name, confidence = await classify(intents, text)
    assert name == expected
    assert confidence >= LIKELY


@pytest.mark.parametrize("intents", [SHOP, BARE_SHOP, (SUPPORT,), CLINIC])
@pytest.mark.parametrize(
    "text",
    ["qual a capital da França?", "oi", "sim", "2", "boa tarde", "🙂🙂", "", "a" * 10_000],
    ids=lambda text: text[:30],
)
async def test_what_fits_no_member_names_one_with_low_confidence(classify, intents, text):
    name, confidence = await classify(intents, text)
    assert name in [intent.name for intent in intents]
    assert 0 <= confidence < LIKELY


async def test_ten_examples_make_a_clear_complaint_sure(classify):
    name, confidence = await classify((SALES, SUPPORT._replace(examples=COMPLAINTS)), "minha mesa chegou quebrada")
    assert name == "suporte"
    assert confidence >= SURE


async def test_a_member_may_be_for_greetings(classify):
    reception = Intent("recepcao", "Cumprimentos.", ("oi", "bom dia", "olá, tudo bem?", "👋"))
    name, confidence = await classify((*SHOP, reception), "boa tarde")
    assert name == "recepcao"
    assert confidence >= LIKELY


async def test_a_repeated_example_counts_once(classify):
    repeated = (SALES._replace(examples=SALES.examples * 20), SUPPORT)
    assert await classify(repeated, "tem sofá?") == pytest.approx(await classify(SHOP, "tem sofá?"), abs=0.01)


async def test_an_example_that_two_members_share_is_sure_of_neither(classify):
    shared = tuple(intent._replace(examples=(*intent.examples, "quero a nota fiscal")) for intent in SHOP)
    _, confidence = await classify(shared, "quero a nota fiscal")
    assert confidence < SURE
