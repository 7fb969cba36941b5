"""Filtered lists and SQL, as a second server sees them while the first one writes."""

from random import Random

import pytest

from atende_engine.core.clock import system_clock
from atende_engine.core.errors import Invalid
from atende_engine.records import change_log, store
from atende_engine.records.collections import CollectionChange, NewCollection
from atende_engine.records.importing.imports import Imports, NewImport
from atende_engine.records.records import NewRecord, Records
from atende_engine.records.store import RecordStore
from atende_engine.records.view import RecordsView, equal_to
from atende_engine.sql.queries import Queries
from atende_engine.sql.query import Query
from atende_engine.storage.database import sql
from atende_engine.storage.jobs import Jobs
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customers, NewCustomer

VALUES = ["Straße", "STRASSE", "joão", "JOÃO", "joao", 1, 1.0, True, -1, -2, "1", ["a"], ["A"], {"a": 1}, None]


class Counting:
    def __init__(self, db):
        self._db, self.records = db, 0

    def __getattr__(self, name):
        return getattr(self._db, name)

    async def fetch(self, query, *args):
        rows = await self._db.fetch(query, *args)
        self.records += len(rows) if "FROM records" in query else 0
        return rows


class Shop:
    def __init__(self, db, customer):
        self.customer, self.read = customer, Counting(db)
        self.writer, self.reader = RecordStore(db, system_clock), RecordStore(self.read, system_clock)
        self.records, self.queries = Records(db, self.writer), Queries(self.read, system_clock, self.reader)

    async def put(self, key, into="items", lead_id=None, **data):
        return await self.records.create(self.customer, into, NewRecord(data=data, external_id=key, lead_id=lead_id))

    async def listed(self, user=None, name="items", limit=3, **wanted):
        view = RecordsView(self.reader, Audience(self.customer, user))
        return [each.flat for each in await equal_to(view, name, wanted, limit)]

    async def selected(self, text, user=None):
        return (await self.queries.run(Audience(self.customer, user), Query.read(text), {})).rows


@pytest.fixture
async def shop(db, monkeypatch):
    monkeypatch.setattr(store, "SCAN_PAGE", 4)
    monkeypatch.setattr(change_log, "LENGTH", 5)
    shop = Shop(db, await Customers(db, system_clock).create(NewCustomer(name="Loja")))
    schema = {"properties": {"a": {}, "b": {}, "cost": {}}}
    items = NewCollection(name="items", schema=schema, end_user_access="public", end_user_readable=["a", "b"])
    await shop.records.collections.create(shop.customer, items)
    return shop


async def test_a_list_gives_what_comparing_every_record_would(shop):
    random = Random(0)

    def folded(value):
        return value.casefold() if isinstance(value, str) else value

    for _ in range(50):
        for _ in range(random.choice([0, 1, 1, 2, 7])):
            record = await shop.put(f"k{random.randrange(30)}", a=random.choice(VALUES), b=random.choice([1, 2]))
            if random.random() < 0.2:
                await shop.records.delete(shop.customer, "items", record.id)
        wanted = {"a": random.choice(VALUES), "b": 1}
        wanted = {name: wanted[name] for name in random.choice(["a", "b", "ab", "ba"])}
        every = await shop.listed(limit=100)
        equal = [each for each in every if all(folded(each.get(name)) == folded(wanted[name]) for name in wanted)]
        assert await shop.listed(**wanted) == equal[:3]


async def test_after_one_write_only_that_record_is_read_again(shop):
    ana = EndUser(ref="ana")
    records = [await shop.put(f"k{n}", a=n) for n in range(12)]

    async def seen():
        sums = [await shop.selected("SELECT sum(a), count(*) FROM items", user) for user in (None, ana)]
        return len(await shop.listed(a=100)), sums

    assert await seen() == (0, [[[66, 12]]] * 2)
    await shop.put("k1", a=100)
    await shop.records.delete(shop.customer, "items", records[2].id)
    shop.read.records = 0
    assert await seen() == (1, [[[163, 11]]] * 2)
    assert shop.read.records == 4


async def test_a_copy_that_followed_changes_equals_a_new_one(shop):
    first, _, _ = [await shop.put(key, a=key) for key in "xyz"]
    for change in (
        lambda: shop.put("z", a="z", colour="blue"),
        lambda: shop.put("w", a="new"),
        lambda: shop.put("y", a=[1]),
        lambda: shop.put("z", a="plain"),
        lambda: shop.records.delete(shop.customer, "items", first.id),
        lambda: shop.put("v", _rowid_=1),
    ):
        await shop.selected("SELECT * FROM items")
        await change()
        fresh = Shop(shop.read, shop.customer)
        assert await shop.selected("SELECT * FROM items") == await fresh.selected("SELECT * FROM items")


async def test_an_import_between_two_writes_is_not_missed(shop, db):
    await shop.put("x", a="x")
    assert (await shop.listed(a="new"), await shop.selected("SELECT count(*) FROM items")) == ([], [[1]])
    await shop.put("y", a="y")
    file = NewImport(name="items", filename="items.csv", content=b"a,b\nnew,1\n")
    await Imports(db, system_clock, shop.writer, Jobs(db, system_clock)).run(shop.customer, file)
    await shop.put("z", a="z")
    assert (len(await shop.listed(a="new")), await shop.selected("SELECT count(*) FROM items")) == (1, [[4]])


async def test_records_that_go_with_an_erased_lead_leave_the_copies_and_the_log(shop, db):
    lead = await shop.put("ana", "leads", name="Ana")
    await shop.put("x", lead_id=lead.id, a="x")
    assert await shop.selected("SELECT a FROM items") == [["x"]]
    leads = await shop.records.collections.get(shop.customer, "leads")
    erasing = [
        sql("DELETE FROM records WHERE lead_id = ?", lead.id),
        *await shop.writer.announcing(leads, "deleted", lead.id),
    ]
    await db.commit(shop.customer.id, *erasing)
    assert await shop.selected("SELECT a FROM items") == []
    assert not await db.fetch("SELECT 1 FROM record_changes")


async def test_end_users_never_get_the_operators_index_or_copy_nor_each_others(shop):
    ana, bia = (EndUser(ref=name, email=f"{name}@example.com") for name in ("ana", "bia"))
    lead = await shop.put("ana", "leads", email="ana@example.com")
    await shop.put("x", lead_id=lead.id, a="x", cost=7)
    assert len(await shop.listed(cost=7)) == len(await shop.selected("SELECT cost FROM items")) == 1
    for refused in (shop.listed(bia, cost=7), shop.selected("SELECT cost FROM items", bia)):
        with pytest.raises(Invalid, match="cost"):
            await refused
    assert await shop.selected("SELECT a, lead_id FROM items", bia) == [["x", None]]
    await shop.put("x", lead_id=lead.id, a="y", cost=7, extra=1)
    assert len((await shop.selected("SELECT * FROM items", bia))[0]) == 5
    assert [*(await shop.listed(bia, a="y"))[0]] == ["a", "id"]
    await shop.records.change_collection(
        shop.customer, "items", CollectionChange(expected_revision="1", end_user_access="own")
    )
    assert [await shop.selected("SELECT a FROM items", user) for user in (ana, bia)] == [[["y"]], []]
    assert [len(await shop.listed(user, a="y")) for user in (ana, bia)] == [1, 0]


async def test_an_undeclared_field_can_be_filtered_by_only_while_some_record_holds_it(shop):
    await shop.put("x", colour="blue")
    assert await shop.listed(colour="red") == []
    await shop.put("x", a=1)
    with pytest.raises(Invalid, match="cannot filter by colour"):
        await shop.listed(colour="red")
