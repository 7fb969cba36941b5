import pytest

from atende_engine.records.records import NewRecord, RecordChange
from atende_engine.tenancy.customers import NewCustomer


async def add_lead(business, **data):
    return await business.engine.data.records.create(business.customer, "leads", NewRecord(data=data))


async def say(business, text, key="zap-1"):
    await business.run_plan(("echo", {}), conversation_key=key, messages=[{"role": "user", "text": text}])


async def search(business, query):
    result = await business.run_plan(("spotLightSearch", {"query": query}))
    assert result.success, result.error
    return [(hit["kind"], hit["text"]) for hit in result.steps[0].result["hits"]]


async def test_words_are_found_in_every_kind_whatever_their_accents_and_only_for_their_customer(business):
    await add_lead(business, name="João Conceição")
    await say(business, "O joao pediu o boleto", key="joão-1")

    assert [kind for kind, _ in await search(business, "JOÃO")] == ["lead", "conversation", "message"]
    assert await search(business, "conceicao") == [("lead", "João Conceição")]
    assert await search(business, "boletos do João") == [("message", "O joao pediu o boleto")]
    business.customer = await business.engine.tenancy.customers.create(NewCustomer(name="Outra"))
    assert await search(business, "joao") == []


@pytest.mark.parametrize("stored", ["(11) 98765-4321", "5511987654321", "11 8765-4321", "+55 11 9 8765 4321"])
async def test_a_phone_is_found_however_it_is_written(business, stored):
    await add_lead(business, phone=stored)
    await add_lead(business, phone="(21) 98765-4321")
    await say(business, f"meu número é {stored}, obrigado")

    for asked in ("11987654321", "+55 (11) 98765-4321", "1187654321"):
        assert await search(business, asked) == [("lead", stored), ("message", f"meu número é {stored}, obrigado")]


async def test_a_query_is_never_search_syntax(business):
    await say(business, "boleto")

    for query in ('"', "*", "boleto OR pix", "scope:message", "NEAR(boleto", "boleto\0x) --", "text:boleto"):
        assert await search(business, query) == []
    assert await search(business, '"boleto" (') == [("message", "boleto")]


async def test_the_index_follows_changes_and_forgets_a_deleted_customer(business):
    records, customer = business.engine.data.records, business.customer
    lead = await add_lead(business, name="Marta", legal_id="123.456.789-09")
    await say(business, f"{'antes ' * 100}a reclamação{' depois' * 100}")
    assert len(await search(business, "12345678909")) == 1
    assert "a reclamação depois" in (await search(business, "reclamacao"))[0][1]

    await records.replace(customer, "leads", lead.id, RecordChange(data={"name": "Rita"}, expected_revision="1"))

    assert (await search(business, "marta"), await search(business, "rita")) == ([], [("lead", "Rita")])
    await business.engine.tenancy.customers.delete(customer.id)
    assert not await business.stored("SELECT * FROM spotlight_entries")
    if not business.store:  # PostgreSQL keeps the words in the entries.
        assert not await business.stored(
            "SELECT rowid FROM spotlight WHERE spotlight MATCH 'marta OR rita OR antes OR zap'"
        )
