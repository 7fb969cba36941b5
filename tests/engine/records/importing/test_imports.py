from pathlib import Path

import pytest

from atende_engine import storage
from atende_engine.core.errors import Conflict, Invalid
from atende_engine.records.collections import NewCollection
from atende_engine.records.contacts import Contact
from atende_engine.records.importing import sheet
from atende_engine.records.importing.imports import Imported, Imports, NewImport
from atende_engine.records.records import NewRecord, Records
from atende_engine.records.store import RecordStore
from atende_engine.storage.database import sql
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.tables import Paging
from tests.engine.records.importing.files import xlsx


class Shop:
    def __init__(self, db, clock, customer):
        self.customer = customer
        self.store = RecordStore(db, clock)
        self.jobs = Jobs(db, clock)
        self.imports = Imports(db, clock, self.store, self.jobs)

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
        ("a,b\nx,1\ny,ninguém", {"contact_column": "a"}, "row 2: the contact"),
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


@pytest.mark.parametrize(
    ("name", "rows", "key"),
    [
        ("leads", "Ana;11 3456-7890;1\nRui;11 3456-7890;2", None),
        ("leads", "Ana;11 3456-7890;1\nRui;11 3456-7890;2", "n"),
        ("leads", "Ana;11 3456-7890;1\nAna;11 3456-7890;1", None),
        ("leads", "Ana;;1\nRui;não tem;2", None),
        ("leads", "Ana;11 98765-4321 / 11 3456-7890;1\nRui;11 3456-7890;2", None),
        ("tickets", "Ana;11 98765-4321;1\nAna;11 98765-4321;1", None),
        ("pedidos", "Ana;11 98765-4321;1,50\nRui;;a combinar", None),
    ],
)
async def test_the_same_file_again_changes_nothing(shop, name, rows, key):
    async def load():
        done = await shop.load(name, f"Nome;Telefone;N\n{rows}", contact_column="Telefone", key_column=key)
        return done.created, await shop.records(name), await shop.records("leads")

    created, *first = await load()

    assert (created, await load()) == (2, (0, *first))


async def test_people_who_share_a_phone_are_updated_apart(shop):
    await shop.load("leads", "Nome;Fone;Cor\nAna;1134567890;azul\nRui;1134567890;rosa", contact_column="fone")
    await shop.load("leads", "Nome;Fone;Cor\nBia;1134567890;preto\nRUI;1134567890;verde", contact_column="fone")

    assert sorted(lead.data["cor"] for lead in await shop.records("leads")) == ["azul", "preto", "verde"]


@pytest.mark.parametrize("options", [{"contact_column": "fone", "key_column": "n"}, {"key_column": "n"}])
@pytest.mark.parametrize("between", [" / ", " ou ", ", ", " ", " - "])
async def test_each_phone_in_a_cell_finds_the_lead_until_it_is_replaced(shop, options, between):
    for second in ("(11) 3456-0000", "(11) 3456-7890"):
        await shop.load("leads", f"N;Fone\n1;(11) 98765-4321{between}{second}", **options)

    [lead] = await shop.records("leads")
    phones = [Contact("phone", "+551134567890"), Contact("phone", "+5511987654321")]
    assert await shop.store.identity.contacts_of(lead.id) == {lead.id: phones}


async def test_a_key_that_was_stored_without_its_format_is_still_found(shop):
    await shop.load("planos", "sku,preco\n77,1", key_column="sku")

    await shop.load("planos", xlsx([["sku", "preco"], [(77, "0000"), 2]]), "a.xlsx", key_column="sku")

    assert [record.external_id for record in await shop.records("planos")] == ["0077"]


async def test_an_outdated_file_that_is_sent_again_adds_no_row(shop, db, monkeypatch):
    async def is_outdated():
        return (await shop.imports.page(shop.customer.id, Paging())).data[0].outdated

    await shop.load("planos", "sku,preco\n1,1\n2,2", key_column="sku")
    await db.commit(shop.customer.id, sql("DELETE FROM records WHERE external_id = '2'"))
    monkeypatch.setattr(sheet, "READER_VERSION", sheet.READER_VERSION + 1)
    assert await is_outdated()

    again = await shop.load("planos", "sku,preco\n1,1\n2,2", key_column="sku")

    assert (again.created, again.updated, await is_outdated()) == (0, 1, False)
    assert "row 3" in again.warnings[0]


async def priced(shop):
    schema = {"type": "object", "properties": {"preco": {"type": "number"}}}
    await shop.store.collections.create(shop.customer, NewCollection(name="planos", schema=schema))


async def test_words_in_a_number_field_remove_the_old_price_with_a_warning(shop):
    await priced(shop)
    await shop.load("planos", "sku;preco\nA;10", key_column="sku")

    [warning] = (await shop.load("planos", "sku;preco\nA;Sob consulta\nB;5", key_column="sku")).warnings

    assert [record.data for record in await shop.records("planos")] == [{"sku": "A"}, {"sku": "B", "preco": 5}]
    assert warning.endswith('["number", "string"]: row 2.')
    with pytest.raises(Invalid, match=r"row 2.* is not a number"):
        await shop.load("planos", "sku;preco\nA;a partir de 50", key_column="sku")


async def test_a_row_with_words_in_a_number_field_is_not_added_twice(shop):
    await priced(shop)
    for _ in range(2):
        await shop.load("planos", "email;preco\nana@example.com;Sob consulta", contact_column="email")
    assert len(await shop.records("planos")) == 1


REMOVING = {"key_column": "sku", "remove_missing": True}


async def keys(shop, name="planos"):
    return sorted(record.external_id for record in await shop.records(name))


async def test_only_the_records_that_this_file_made_are_removed(shop, db):
    await shop.load("planos", "sku,preco\na,1\nb,2", key_column="sku")
    await shop.load("planos", "sku,preco\nc,3", filename="b.csv", key_column="sku")
    await Records(db, shop.store).create(shop.customer, "planos", NewRecord(data={"preco": 4}, external_id="d"))
    await shop.load("planos", "sku,preco\na,1\nb,2\nc,5\nd,6", **REMOVING)

    await shop.load("planos", "sku,preco\na,1", key_column="sku")
    preview = await shop.load("planos", "sku,preco\na,1", preview=True, **REMOVING)
    assert (preview.deleted_keys, await keys(shop)) == (["b"], ["a", "b", "c", "d"])

    assert (await shop.load("planos", "sku,preco\na,1", **REMOVING)).deleted == 1
    assert await keys(shop) == ["a", "c", "d"]


@pytest.mark.parametrize(
    ("text", "options"), [("", {}), ("sku,preco\n", {}), ("sku,preco\na,1\na,2", {}), ("sku\na", {"max_deleted": 0})]
)
async def test_a_refused_file_removes_nothing(shop, text, options):
    await shop.load("planos", "sku,preco\na,1\nb,2", **REMOVING)
    with pytest.raises(Invalid):
        await shop.load("planos", text, **REMOVING, **options)
    assert await keys(shop) == ["a", "b"]


async def test_the_upgrade_marks_what_a_collections_only_file_made(shop, db):
    await shop.load("planos", "sku\na\nb", key_column="sku")
    await Records(db, shop.store).create(shop.customer, "planos", NewRecord(data={}, external_id="by hand"))
    await shop.load("itens", "sku\na\nb", key_column="sku")
    await shop.load("itens", "sku\nc\nd", filename="b.csv", key_column="sku")
    [migration] = Path(storage.__file__).parent.glob("migrations/*_imported_records.sql")
    marking = migration.read_text().partition("INSERT")
    await db.commit(shop.customer.id, sql("DELETE FROM imported_records"), sql("".join(marking[1:])))

    removed = [(await shop.load(name, "sku\na", **REMOVING)).deleted_keys for name in ("planos", "itens")]

    assert removed == [["b"], []]


async def test_a_row_that_takes_a_booked_slot_is_named_unless_that_booking_is_removed(shop):
    schema = {"properties": {"sku": {"type": "string"}, "inicio": {"type": "string", "format": "date-time"}}}
    new = NewCollection(name="visitas", schema=schema, booking={"start": "inicio", "minutes": 30})
    await shop.store.collections.create(shop.customer, new)
    await shop.load("visitas", "sku,inicio\na,20/03/2026 09:00", key_column="sku")

    with pytest.raises(Conflict, match=r"row 3: .*see row 2") as refused:
        await shop.load("visitas", "sku,inicio\na,20/03/2026 09:00\nb,20/03/2026 09:15", key_column="sku")
    assert (refused.value.code, await keys(shop, "visitas")) == ("slot_taken", ["a"])

    await shop.load("visitas", "sku,inicio\nb,20/03/2026 09:15", **REMOVING)
    assert await keys(shop, "visitas") == ["b"]
