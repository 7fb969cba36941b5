import pytest

from atende_engine.errors import Invalid
from atende_engine.records.collections import NewCollection
from atende_engine.records.importing.imports import Imported, Imports, NewImport
from atende_engine.records.records import Records
from atende_engine.records.store import RecordStore
from atende_engine.storage.tables import Paging


class Shop:
    def __init__(self, db, clock, customer):
        self.customer = customer
        self.store = RecordStore(db, clock)
        self.imports = Imports(db, clock, self.store)

    async def load(self, name, text, filename="a.csv", **options):
        return await self.imports.run(self.customer, NewImport(name=name, filename=filename, content=text, **options))

    async def records(self, name):
        collection = await self.store.collections.get(self.customer, name)
        return [record async for page in self.store.scan(collection) for record in page]


@pytest.fixture
def shop(db, clock, customer):
    return Shop(db, clock, customer)


async def test_a_key_updates_what_an_earlier_import_made(shop):
    await shop.load("planos", "sku,preco,cor\n1,10,azul\n2,20,rosa", key_column="SKU")

    assert await shop.load("planos", "SKU;Preço\n2;25,50\n3;30", key_column="sku") == Imported(created=1, updated=1)

    assert (await shop.records("planos"))[1].data == {"sku": "2", "preco": 25.5, "cor": "rosa"}


async def test_a_contact_finds_each_owner_however_it_is_written(shop):
    await shop.load("leads", "Nome;Telefone\nAna;(11) 98765-4321")
    await shop.load("tickets", "Assunto;Celular\nBoleto;551187654321", contact_column="celular")

    [lead], [ticket] = await shop.records("leads"), await shop.records("tickets")
    assert (lead.data["name"], ticket.data["subject"], ticket.lead_id) == ("Ana", "Boleto", lead.id)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("a,b\nx,1\nx,2", {"key_column": "a"}, "row 3: row 2 has the same key"),
        ("a,b\nx,1\n,2", {"key_column": "a"}, "row 3: the key column a: must not be blank"),
        ("a,b\nx,1", {"key_column": "c"}, 'none of the columns: "a", "b"'),
        ("a,b\nx,1", {"filename": "a.xlsx"}, "not really .xlsx"),
    ],
)
async def test_a_refused_file_leaves_not_even_its_collection(shop, text, options, cause):
    with pytest.raises(Invalid, match=cause):
        await shop.load("planos", text, **options)
    assert "planos" not in await shop.store.collections.all(shop.customer)


async def test_a_schema_checks_every_row_and_is_never_widened(shop):
    schema = {"type": "object", "properties": {"vidas": {"type": "integer", "minimum": 1}}}
    await shop.store.collections.create(shop.customer, NewCollection(name="p", schema=schema, end_user_access="public"))

    with pytest.raises(Invalid, match="row 3: vidas"):
        await shop.load("p", "Vidas,Custo\n2,5\n0,5")
    await shop.load("p", "Vidas,Custo\n2,5")

    assert [record.data for record in await shop.records("p")] == [{"vidas": 2, "custo": 5}]
    assert (await shop.store.collections.get(shop.customer, "p")).readable == ["vidas"]


async def test_an_import_is_forgotten_with_its_collection(shop, db):
    for name in ("planos", "leads"):
        await shop.load(name, "nome\nAna")

    await Records(db, shop.store).delete_collection(shop.customer, "planos")

    assert [each.collection for each in (await shop.imports.page(shop.customer.id, Paging())).data] == ["leads"]
