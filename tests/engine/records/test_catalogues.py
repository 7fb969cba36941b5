import asyncio

import pytest

from atende_engine.knowledge import ranking
from atende_engine.models.chat import ModelError
from atende_engine.privacy.people import Subject
from atende_engine.records.catalogues.index import CatalogueIndex
from atende_engine.records.collections import CollectionChange, NewCollection
from atende_engine.records.importing.imports import NewImport
from atende_engine.records.records import NewRecord, RecordChange
from tests.engine.conftest import Business

ANA = {"ref": "ana"}
NAMES = ["Ração", "Vacina V10", "Geladeira", "Tênis de corrida", "Refrigerante lata", "Chapéu preto"]


class Switched:
    """The real embedder, which a test can watch and break."""

    def __init__(self, embedder):
        self.embedder, self.texts, self.is_broken = embedder, [], False

    async def embed(self, texts):
        if self.is_broken:
            raise ModelError("the embedder is down")
        self.texts += texts
        return await self.embedder.embed(texts)


class Shop:
    def __init__(self, business):
        self.business = business
        self.customer = business.customer

    @property
    def records(self):
        return self.business.engine.data.records

    async def add(self, nome, collection="itens", lead_id=None, **data):
        new = NewRecord(data={"nome": nome, **data}, lead_id=lead_id)
        return await self.records.create(self.customer, collection, new)

    async def load(self, *rows):
        content = "\n".join(["codigo;nome;nota", *rows]).encode()
        new = NewImport(name="itens", filename="itens.csv", content=content, key_column="codigo")
        await self.business.engine.data.imports.run(self.customer, new)

    async def change(self, **fields):
        revision = (await self.records.collections.get(self.customer, "itens")).revision
        change = CollectionChange(expected_revision=revision, **fields)
        await self.records.change_collection(self.customer, "itens", change)

    async def find(self, query, who=ANA):
        result = await self.business.run_plan(("searchFormCatalogs", {"query": query}), on_behalf_of=who)
        return [record["nome"] for record in result.steps[0].result["records"]]

    async def is_indexing(self):
        return await self.records.is_indexing(await self.records.collections.get(self.customer, "itens"))

    async def indexed(self):
        async with asyncio.timeout(30):
            while await self.is_indexing():
                self.business.clock.advance(seconds=1)
                await asyncio.sleep(0.02)


@pytest.fixture
async def shop(business):
    business.embedder = Switched(business.embedder)
    await business.restart()
    schema = {"properties": {name: {"type": "string"} for name in ("nome", "codigo", "nota")}}
    new = NewCollection(name="itens", schema=schema, end_user_access="public", end_user_readable=["nome", "codigo"])
    await business.engine.data.records.collections.create(business.customer, new)
    return Shop(business)


@pytest.mark.parametrize("shortlist", [3, ranking.SHORTLIST])
async def test_a_record_is_found_by_a_typo_a_short_form_or_other_words(shop, monkeypatch, shortlist):
    monkeypatch.setattr(ranking, "SHORTLIST", shortlist)
    for name in NAMES:
        await shop.add(name)

    assert not await shop.is_indexing()
    for query, name in {
        "vascina": "Vacina V10",
        "tem vascinas?": "Vacina V10",
        "geladiera": "Geladeira",
        "rasão": "Ração",
        "rassão": "Ração",
        "jeladeira": "Geladeira",
        "xapéu": "Chapéu preto",
        "refri": "Refrigerante lata",
        "sapato esportivo": "Tênis de corrida",
    }.items():
        assert (await shop.find(query))[:1] == [name], query
    assert "Ração" in await shop.find("comida de cachorro")


async def test_other_words_find_a_product_whose_name_has_a_brand(shop):
    wanted = {
        "comida de cachorro": ["Ração", "Ração Premium 15kg", "Ração Golden Adulto 10kg"],
        "sapatos": ["Bota Timberland"],
        "bebida alcoólica": ["Cerveja Heineken long neck"],
    }
    others = "Coleira antipulgas|Shampoo neutro|Areia sanitária|Bolinha de borracha|Banho e tosa|Vermífugo|Aquário"
    others += "|Gaiola|Arranhador|Caixa de transporte|Tapete higiênico|Escova de pelos|Consulta veterinária"
    for name in (*NAMES[1:], *others.split("|"), *(name for names in wanted.values() for name in names)):
        await shop.add(name)
    for query, names in wanted.items():
        assert set(names) <= set(await shop.find(query)), query


async def test_a_word_that_looks_like_a_typo_is_still_found_by_its_meaning(shop):
    for name in ("Cômoda", "Arroz e feijão", "Martelo"):
        await shop.add(name)
    assert "Arroz e feijão" in await shop.find("comida")


async def test_a_code_that_no_record_has_finds_nothing(shop):
    await shop.add("Peça KTR-1293")
    assert [await shop.find(query) for query in ("XYZ9999", "tem o XYZ9999?", "?")] == [[]] * 3


async def test_an_end_user_finds_nothing_of_a_collection_that_is_not_public(shop):
    await shop.load("A1;Geladeira;")
    await shop.indexed()
    for access, found in (("none", []), ("public", ["Geladeira"]), ("own", []), ("none", [])):
        await shop.change(end_user_access=access)
        assert [await shop.find(query) for query in ("geladiera", "A1", "itens")] == [found] * 3, access


async def test_a_catalogue_that_is_named_comes_before_guesses_from_another(shop):
    await shop.load(*(f"A{n};Projeto {n};" for n in range(15)))
    await shop.indexed()
    await shop.records.collections.create(shop.customer, NewCollection(name="planos", schema={}))
    await shop.add("Ouro", "planos")
    assert (await shop.find("quais planos vocês têm?", who=None))[0] == "Ouro"


async def test_asking_for_a_catalogue_by_its_name_lists_it(shop):
    for name in NAMES:
        await shop.add(name)
    assert sorted(await shop.find("quais itens vocês têm?")) == sorted(NAMES)


async def test_a_code_is_found_however_either_side_writes_it(shop):
    written = {1293: "KTR-1293", 1239: "KTR1239", 2193: "ktr 2193", 9312: "KTR-93.1-2"}
    for code in written.values():
        await shop.add(f"Peça {code}")
    for number, code in written.items():
        for query in (f"KTR{number}", f"tem a ktr {number}?", f"KTR-{number}"):
            assert (await shop.find(query))[0] == f"Peça {code}", query


async def test_a_closed_field_finds_nothing_by_its_words_its_typos_or_its_meaning(shop):
    async def firsts():
        return [(await shop.find(query))[:1] for query in ("geladeira", "geladiera", "refrigerador")]

    await shop.add("Congelador")
    await shop.add("Livro", nota="geladeira")
    closed = await firsts()
    assert closed[0] == closed[2] == ["Congelador"]
    assert (await shop.find("geladeira", who=None))[0] == "Livro"

    await shop.change(end_user_readable=["nome", "nota"])
    await shop.indexed()
    assert (await firsts())[:2] == [["Livro"]] * 2

    shop.business.embedder.is_broken = True
    await shop.change(end_user_readable=["nome"])
    await asyncio.sleep(0.3)  # The job fails, and the old vectors stay stored.
    shop.business.embedder.is_broken = False
    assert [await shop.find(query) for query in ("geladeira", "geladiera", "refrigerador")] == [["Congelador"]] * 3


async def test_a_change_shows_at_once_and_only_it_is_read(shop, monkeypatch):
    monkeypatch.setattr(ranking, "SHORTLIST", 3)
    first, second, *_ = [await shop.add(name) for name in ("Geladeira", "Vacina", "Tênis de corrida", "Congelador")]
    await shop.find("geladeira")
    read, after = [], CatalogueIndex.after
    monkeypatch.setattr(CatalogueIndex, "after", lambda self, changes: read.extend(changes) or after(self, changes))

    await shop.records.replace(
        shop.customer, "itens", first.id, RecordChange(data={"nome": "Livro"}, expected_revision="1")
    )
    await shop.records.delete(shop.customer, "itens", second.id)
    creating = {"operation": "create", "collection": "itens", "data": {"nome": "Notebook"}}
    await shop.business.run_plan(("formFlowCrud", creating))

    assert "Vacina" not in await shop.find("vacina")
    assert (await shop.find("geladeira"))[0] == "Congelador"
    for query, name in {"livro": "Livro", "computador": "Notebook", "sapato esportivo": "Tênis de corrida"}.items():
        assert (await shop.find(query))[0] == name
    assert len(read) == 3


async def test_an_import_is_found_by_its_words_at_once_and_embedded_after_a_restart(shop):
    shop.business.embedder.is_broken = True
    await shop.load(*(f"A{n};Livro {n};" for n in range(40)), "B1;Geladeira;")
    await shop.add("Tênis de corrida")
    assert (await shop.is_indexing(), await shop.find("geladiera")) == (True, ["Geladeira"])

    await shop.business.restart()
    shop.business.embedder.is_broken = False
    await shop.indexed()
    assert (await shop.find("fridge"))[0] == "Geladeira"
    assert (await shop.find("sapato esportivo"))[0] == "Tênis de corrida"


async def test_only_a_catalogues_new_descriptions_are_embedded(shop):
    await shop.load("A1;Livro;R$ 10", "B1;Geladeira;R$ 20")
    await shop.indexed()
    shop.business.embedder.texts.clear()

    await shop.load("A1;Livro;R$ 11", "B1;Fogão;R$ 21")
    await shop.indexed()
    await shop.add("Ana", "leads")
    await shop.add("Boleto", "tickets")
    await shop.change(end_user_access="own")
    await shop.add("Vacina")

    assert shop.business.embedder.texts == ["products: fogão"]
    assert await shop.find("vacina", who=None) == []
    await shop.change(end_user_access="public")
    assert await shop.find("vacina") == ["Vacina"]


async def test_an_erased_persons_record_is_not_found(shop):
    lead = await shop.add("Ana", "leads", email="ana@example.com")
    await shop.add("Geladeira", lead_id=lead.id)
    assert await shop.find("geladeira") == ["Geladeira"]

    await shop.business.engine.privacy.erasure.erase(shop.customer, Subject(contact="ana@example.com"))

    assert await shop.find("geladeira") == []


async def test_a_replica_sees_what_another_wrote(shop, postgres, tmp_path):
    business = Business(tmp_path / "replica", shop.business.clock, shop.business.embedder, shop.business.store)
    business.customer = shop.customer
    await business.start()
    try:
        old = await shop.add("Vacina")
        assert await Shop(business).find("vacina") == ["Vacina"]
        await shop.records.delete(shop.customer, "itens", old.id)
        await shop.add("Geladeira")
        assert [await Shop(business).find(query) for query in ("vacina", "fridge")] == [["Geladeira"]] * 2
    finally:
        await business.stop()
