import pytest

from atende_engine.core.errors import Conflict, Invalid
from atende_engine.models.profile import EMBEDDED
from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord
from atende_engine.sql.tags import NewSmartTag
from atende_engine.tenancy.customers import NewCustomer

ANA = {"ref": "ana", "email": "ana@example.com"}
PLAN_FIELDS = {"nome": {"type": "string"}, "preco": {"type": "number"}, "tipo": {"enum": ["pf", "pj"]}}


async def add(business, collection, lead_id=None, **data):
    return await business.engine.data.records.create(
        business.customer, collection, NewRecord(data=data, lead_id=lead_id)
    )


async def add_collection(business, name, fields, **access):
    new = NewCollection(name=name, schema={"type": "object", "properties": fields}, **access)
    await business.engine.data.records.collections.create(business.customer, new)


async def add_tag(business, sql, name="meus_chamados", end_user=True):
    new = NewSmartTag(name=name, description="Chamados.", sql=sql, end_user=end_user)
    return await business.engine.data.smart_tags.create(business.customer, new)


async def rows(business, action, params, **request):
    result = await business.run_plan((action, params), **request)
    assert result.success, result.error
    return result.steps[0].result["rows"]


@pytest.fixture
async def shop(business):
    for name in ("ana", "bia"):
        lead = await add(business, "leads", name=name, email=f"{name}@example.com", cidade="São Paulo")
        await add(business, "tickets", lead.id, subject=f"de {name}", status="aberto", notes="segredo")
    await add_collection(business, "planos", PLAN_FIELDS)
    await add(business, "planos", nome="Ouro", preco=101, tipo="pf")
    return business


async def test_collections_are_tables_with_their_further_fields(shop):
    sql = "SELECT subject, cidade FROM Tickets t JOIN leads l ON l.id = t.lead_id ORDER BY 1"
    assert await rows(shop, "queryDatabase", {"sql": sql}) == [["de ana", "São Paulo"], ["de bia", "São Paulo"]]
    assert await rows(shop, "queryDatabase", {"sql": "SELECT preco / 2 FROM planos"}) == [[50.5]]


async def test_a_query_sees_each_change_and_only_its_own_customer(shop):
    count = {"sql": "SELECT count(*) FROM leads"}
    assert await rows(shop, "queryDatabase", count) == [[2]]
    await add(shop, "leads", name="caio")
    assert await rows(shop, "queryDatabase", count) == [[3]]
    shop.customer = await shop.engine.tenancy.customers.create(NewCustomer(name="Outra"))
    assert await rows(shop, "queryDatabase", count) == [[0]]


async def test_the_model_sees_the_values_and_gets_one_repair_with_the_error(shop):
    shop.model.script({"sql": "SELECT valor FROM planos"}, {"sql": "SELECT preco FROM planos"})
    assert await rows(shop, "queryDatabase", {"question": "Quanto custa o plano?"}) == [[101]]
    first, repair = (prompt.user for prompt in shop.model.prompts)
    assert first.startswith("planos(")
    assert all(part in first for part in ("tipo 'pf'|'pj'", "status 'aberto'", "cidade 'São Paulo'", "Today: "))
    assert "no such column: valor" in repair


@pytest.mark.parametrize("written", [[""], ["SELECT 42", "SELECT 42"], ["DELETE FROM leads", "DROP TABLE leads"]])
async def test_a_question_with_no_sound_sql_fails_without_rows(shop, written):
    shop.model.script(*({"sql": sql} for sql in written))
    result = await shop.run_plan(("queryDatabase", {"question": "Quantos?"}))
    assert (result.error_code, len(shop.model.prompts)) == ("invalid", len(written))


async def test_an_embedded_model_is_shown_only_the_likeliest_tables(shop):
    for name in ("filiais", "boletos", "vendas", "medicos"):
        await add_collection(shop, name, {"nome": {"type": "string"}})
    shop.model.profile = EMBEDDED
    shop.model.script({"sql": "SELECT count(*) FROM medicos"})
    await rows(shop, "queryDatabase", {"question": "Quantos chamados citam um médico?"})
    shown = [line.partition("(")[0] for line in shop.model.prompts[0].user.splitlines()[:-2]]
    assert (set(shown[:2]), len(shown)) == ({"medicos", "tickets"}, 4)


async def test_an_end_users_tag_reads_only_their_own_rows_and_open_fields(shop):
    await add_tag(shop, "SELECT * FROM tickets")
    tag = {"tag": "Meus Chamados"}
    assert len(await rows(shop, "querySmartTags", tag)) == 2
    [own] = await rows(shop, "querySmartTags", tag, on_behalf_of=ANA)
    assert "de ana" in own
    assert "segredo" not in own
    assert await rows(shop, "querySmartTags", tag, on_behalf_of={"ref": "stranger"}) == []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT subject FROM tickets WHERE notes LIKE 's%'",
        'SELECT subject FROM tickets ORDER BY "notes"',
        "SELECT cidade FROM leads",
        "SELECT count(*) FROM planos",
    ],
)
async def test_what_is_closed_to_an_end_user_is_of_no_use_in_their_tag(shop, sql):
    await add_tag(shop, sql)
    result = await shop.run_plan(("querySmartTags", {"tag": "meus_chamados"}), on_behalf_of=ANA)
    assert result.error_code == "forbidden"


async def test_an_end_user_reads_only_their_own_messages(shop):
    await add_tag(shop, "SELECT key, text FROM messages m JOIN conversations c ON c.id = conversation_id ORDER BY 1")
    for ref in ("ana", "bia"):
        said = {"conversation_key": ref, "messages": [{"role": "user", "text": f"sou {ref}"}]}
        seen = await rows(shop, "querySmartTags", {"tag": "meus_chamados"}, on_behalf_of={"ref": ref}, **said)
        assert {key for key, _ in seen} == {ref}
    seen = await rows(shop, "querySmartTags", {"tag": "meus_chamados"})
    assert ["ana", "sou ana"] in seen
    assert ["bia", "sou bia"] in seen


async def test_a_closed_tag_looks_missing_to_an_end_user(shop):
    await add_tag(shop, "SELECT 1", name="comissoes", end_user=False)
    await add_tag(shop, "SELECT :status")
    result = await shop.run_plan(("querySmartTags", {"tag": "comissoes"}), on_behalf_of=ANA)
    assert "the tags are meus_chamados(status)" in result.error
    assert "comissoes" not in result.error


async def test_arguments_are_values_and_all_are_needed(shop):
    await add_tag(shop, "SELECT count(*) FROM tickets WHERE status = :status")
    for value, count in (("aberto", 2), ("' OR 1=1 --", 0), (10**30, 0), (["aberto"], 0)):
        assert await rows(shop, "querySmartTags", {"tag": "meus_chamados", "arguments": {"Status": value}}) == [[count]]
    result = await shop.run_plan(("querySmartTags", {"tag": "meus_chamados", "arguments": {"estado": "aberto"}}))
    assert "status is missing, 'estado' is unknown" in result.error


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT assunto FROM tickets", "no such column: assunto"),
        ("SELECT 1 FROM chamados", "the tables are leads, tickets"),
        ("WITH x AS (SELECT 1) DELETE FROM tickets", "may only read"),
    ],
)
async def test_a_tags_sql_is_checked_when_it_is_saved(business, sql, cause):
    with pytest.raises(Invalid, match=cause):
        await add_tag(business, sql)


async def test_two_tags_cannot_differ_only_in_spelling(business):
    await add_tag(business, "SELECT 1", name="Comissões")
    with pytest.raises(Conflict):
        await add_tag(business, "SELECT 2", name="comissoes")


async def test_words_among_prices_are_shown_and_never_counted_as_numbers(business):
    await add_collection(business, "produtos", {"nome": {"type": "string"}, "preco": {"type": ["number", "string"]}})
    for nome, preco in (("A", 30), ("B", "Sob consulta"), ("C", 10)):
        await add(business, "produtos", nome=nome, preco=preco)
    await add_tag(business, "SELECT preco FROM produtos WHERE nome = :nome", end_user=False)
    expected = {
        "SELECT sum(preco), avg(preco), min(preco), max(preco) FROM produtos": [[40, 20, 10, 30]],
        "SELECT nome FROM produtos WHERE preco >= 20": [["A"]],
        "SELECT nome FROM produtos ORDER BY preco, nome LIMIT 1;": [["C"]],
        "SELECT nome FROM produtos ORDER BY preco NULLS FIRST LIMIT 1": [["B"]],
        'SELECT p."preco" AS v, nome FROM produtos p ORDER BY v -- x': [[10, "C"], [30, "A"], ["Sob consulta", "B"]],
        "SELECT preco FROM produtos ORDER BY 1 DESC": [[30], [10], ["Sob consulta"]],
        "SELECT preco_text FROM (SELECT * FROM produtos ORDER BY preco LIMIT 1 OFFSET 2)": [["Sob consulta"]],
        "SELECT count(*) OVER (ORDER BY preco ROWS 2 PRECEDING) FROM produtos ORDER BY nome": [[2], [3], [1]],
    }
    assert {sql: await rows(business, "queryDatabase", {"sql": sql}) for sql in expected} == expected
