import asyncio
import sqlite3
from contextlib import closing

import pytest

from atende_engine.core.errors import Conflict, Invalid, NotFound
from atende_engine.records.collections import CollectionChange, NewCollection
from atende_engine.records.importing.imports import Imports, NewImport
from atende_engine.records.records import NewRecord, RecordChange, RecordFilter, Records
from atende_engine.records.store import RecordStore
from atende_engine.records.view import RecordsView
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.sqlite import FILE_NAME
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customers, NewCustomer

ORDERS = {"type": "object", "properties": {"item": {"type": "string"}}}


class Shop:
    def __init__(self, db, clock, customer):
        self.db, self.customer, self.events = db, customer, []
        self.store = RecordStore(db, clock, self._heard)
        self.records = Records(db, self.store)
        self.imports = Imports(db, clock, self.store, Jobs(db, clock))

    async def _heard(self, change):
        self.events.append((change.collection, change.operation))
        return []

    def view(self, **end_user):
        return RecordsView(self.store, Audience(self.customer, EndUser(**end_user) if end_user else None))

    async def add(self, collection, data, **fields):
        return await self.records.create(self.customer, collection, NewRecord(data=data, **fields))

    async def all(self, collection):
        return (await self.records.page(self.customer, collection, Paging(), RecordFilter())).data

    async def change(self, name, revision="1", **fields):
        change = CollectionChange(expected_revision=revision, **fields)
        return await self.records.change_collection(self.customer, name, change)

    async def load(self, name, *lines, **options):
        new = NewImport(name=name, filename="a.csv", content="\n".join(lines), key_column="n", **options)
        done = await self.imports.run(self.customer, new)
        return done.created, done.updated


@pytest.fixture
async def shop(db, clock, customer):
    shop = Shop(db, clock, customer)
    await shop.store.collections.create(customer, NewCollection(name="orders", schema=ORDERS, end_user_access="own"))
    return shop


async def test_a_crowd_of_upserts_makes_one_record_with_one_protocol(shop):
    saved = await asyncio.gather(*(shop.add("tickets", {"subject": str(n)}, external_id="x") for n in range(20)))

    assert len({(each.id, each.data["protocol"]) for each in saved}) == 1
    assert [each.revision for each in await shop.all("tickets")] == ["20"]


async def test_a_protocol_is_unique_however_it_is_written(shop):
    await shop.add("tickets", {"protocol": "AB-1"})

    with pytest.raises(Conflict, match="protocol"):
        await shop.add("tickets", {"protocol": "ab 1"})


async def test_a_schema_that_a_stored_record_does_not_fit_is_refused(shop):
    record = await shop.add("orders", {"item": "pão"})

    with pytest.raises(Invalid, match=record.id):
        await shop.change("orders", schema=ORDERS | {"required": ["price"]})
    await shop.change("orders", schema=ORDERS | {"required": ["item"]})
    with pytest.raises(Invalid, match="item"):
        await shop.add("orders", {})


async def test_a_write_checked_against_an_older_schema_does_not_commit(shop):
    orders = await shop.store.collections.get(shop.customer, "orders")
    record = shop.store.draft(shop.customer, orders, None, {}, None, None)
    saving = await shop.store.saving(shop.customer, orders, None, record, vouched=False)
    await shop.change("orders", schema=ORDERS | {"required": ["item"]})

    with pytest.raises(Conflict):
        await shop.db.commit(shop.customer.id, *saving)


async def test_a_built_in_collection_keeps_its_fields_and_is_never_public(shop):
    leads = await shop.change("leads", schema={"properties": {"plan": {"type": "string"}}})

    assert {"plan", "phone"} <= leads.rules.fields.keys()
    assert "plan" not in leads.readable
    with pytest.raises(Invalid, match="public"):
        await shop.change("leads", "2", end_user_access="public")
    with pytest.raises(Invalid, match="built in"):
        await shop.records.delete_collection(shop.customer, "leads")


async def test_deleting_a_lead_frees_its_records_and_contacts(shop):
    lead = await shop.add("leads", {"email": "ana@example.com"})
    await shop.add("orders", {"item": "pão"}, lead_id=lead.id)
    version = await shop.view().version(await shop.view().collection("orders"))

    await shop.records.delete(shop.customer, "leads", lead.id)

    assert [each.lead_id for each in await shop.all("orders")] == [None]
    assert await shop.view().version(await shop.view().collection("orders")) != version
    assert not await shop.view().is_vouched("ana@example.com")


async def test_deleting_a_collection_or_a_customer_leaves_no_record(shop, clock):
    lead = await shop.add("leads", {"email": "ana@example.com"})
    for name in ("orders", "tickets"):
        await shop.add(name, {"item": "pão"}, lead_id=lead.id)

    await shop.records.delete_collection(shop.customer, "orders")
    assert len(await shop.db.fetch("SELECT id FROM records")) == 2
    await Customers(shop.db, clock).delete(shop.customer.id)
    assert not await shop.db.fetch("SELECT id FROM records UNION SELECT lead_id FROM lead_contacts")


async def test_another_customers_lead_is_missing_and_owns_nothing(shop, clock):
    other = Shop(shop.db, clock, await Customers(shop.db, clock).create(NewCustomer(name="Outra")))
    lead = await other.add("leads", {"phone": "11987654321"})

    assert await shop.view().leads_with("11987654321") == []
    with pytest.raises(NotFound):
        await shop.records.replace(shop.customer, "leads", lead.id, RecordChange(data={}, expected_revision="1"))
    with pytest.raises(Invalid, match="lead_id"):
        await shop.add("orders", {}, lead_id=lead.id)


async def test_a_bulk_load_finds_or_makes_owners_keeps_order_and_is_announced_once(shop):
    assert await shop.load("leads", "n;name;phone", "a;Ana;(11) 98765-4321") == (1, 0)
    shop.events.clear()
    rows = [f"{n};{n};{'1187654321' if n % 2 else 'bia@example.com'}" for n in range(1200)]

    assert await shop.load("orders", "n;item;who", *rows, contact_column="who") == (1200, 0)
    assert shop.events == [("leads", "imported"), ("orders", "imported")]
    assert await shop.load("orders", "n;item", "1;again") == (0, 1)
    ana = shop.view(ref="a", phone="+5511987654321")
    items = [each.data["item"] async for page in ana.scan(await ana.collection("orders")) for each in page]
    assert items == ["again", *map(str, range(3, 1200, 2))]
    assert len(await shop.all("leads")) == 2


@pytest.mark.sqlite
async def test_finding_a_lead_or_a_ticket_is_an_index_lookup(shop, tmp_path, monkeypatch):
    await shop.add("leads", {"phone": "11987654321"})
    view, queries, fetch = shop.view(ref="a", phone="11987654321"), [], shop.db.fetch
    await view.collections()
    monkeypatch.setattr(shop.db, "fetch", lambda query, *args: queries.append((query, args)) or fetch(query, *args))

    await shop.view().leads_with("11987654321")
    await view.ticket("1")
    assert [page async for page in view.scan(await view.collection("tickets"))] == []

    assert queries
    with closing(sqlite3.connect(tmp_path / "data" / FILE_NAME)) as db:
        for query, args in queries:
            [(*_, plan)] = db.execute(f"EXPLAIN QUERY PLAN {query}", args)
            assert any(f"{key}=?" in plan for key in ("(id", "value", "ref", "protocol", "lead_id")), plan
