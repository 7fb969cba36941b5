import pytest

from atende_engine.core.errors import Conflict, NotFound, Unauthenticated, Unavailable
from atende_engine.records.collections import NewCollection
from atende_engine.records.importing.imports import NewImport
from atende_engine.records.records import NewRecord
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.customers import NewCustomer
from atende_engine.tenancy.deletions import Deletions
from atende_engine.tenancy.keys import NewKey

ROWS = 300
ORDERS = NewCollection(name="pedidos", schema={"type": "object"})


@pytest.fixture
async def db(business):
    lines = "".join(f"1198765{n:04},item {n}\n" for n in range(ROWS))
    for name, more in (("leads", {}), ("pedidos", {"contact_column": "telefone"})):
        new = NewImport(name=name, filename="a.csv", content=f"telefone,item\n{lines}".encode(), **more)
        await business.engine.data.imports.run(business.customer, new)
    return business.engine.privacy.erasure.db


async def records(db):
    return (await db.fetch("SELECT COUNT(*) AS n FROM records"))[0]["n"]


async def cut_short(db, monkeypatch, deletion):
    """The server dies once some records have gone."""
    commit = db.commit

    async def dying(*args):
        if await records(db) < 2 * ROWS:
            raise Unavailable("died")
        await commit(*args)

    with monkeypatch.context() as patch:
        patch.setattr(db, "commit", dying)
        with pytest.raises(Unavailable):
            await deletion
    assert ROWS < await records(db) < 2 * ROWS


async def test_a_customer_is_gone_at_once_and_a_sweep_finishes_what_a_crash_left(business, db, monkeypatch):
    tenancy, id = business.engine.tenancy, business.customer.id
    key = await tenancy.keys.create(NewKey(customer_id=id, scopes=["data:read"]))

    await cut_short(db, monkeypatch, tenancy.customers.delete(id))

    with pytest.raises(NotFound):
        await tenancy.customers.get(id)
    with pytest.raises(Unauthenticated):
        await tenancy.keys.authenticate(key.token)
    with pytest.raises(Conflict):
        await tenancy.customers.create(NewCustomer(id=id, name="Nova"))
    assert id not in [each.id for each in (await tenancy.customers.page(Paging())).data]
    await Deletions(db).sweep()
    await tenancy.customers.create(NewCustomer(id=id, name="Nova"))
    assert await records(db) == 0


async def test_a_collection_is_gone_at_once_and_a_sweep_finishes_what_a_crash_left(business, db, monkeypatch):
    data, customer = business.engine.data.records, business.customer

    await cut_short(db, monkeypatch, data.delete_collection(customer, "pedidos"))

    with pytest.raises(NotFound):
        await data.create(customer, "pedidos", NewRecord(data={}))
    with pytest.raises(Conflict):
        await data.collections.create(customer, ORDERS)
    await Deletions(db).sweep()
    await data.collections.create(customer, ORDERS)
    assert await records(db) == ROWS


async def test_a_replica_that_is_late_removes_nothing_from_whoever_has_the_id_now(business, db):
    await Deletions(db).finish_customer(business.customer.id)
    await Deletions(db).finish_collection(business.customer.id, "pedidos")

    assert await records(db) == 2 * ROWS
    assert await db.fetch("SELECT id FROM collections WHERE id = 'pedidos'")
