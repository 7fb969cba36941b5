import re
from collections import Counter

import pytest

from atende_engine.core.errors import Conflict, NotFound, Unauthenticated, Unavailable
from atende_engine.privacy.people import Subject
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


async def test_an_erasure_takes_what_a_deleted_collection_still_holds_of_the_person(business, db, stored_bytes):
    data, customer = business.engine.data.records, business.customer
    await data.create(customer, "pedidos", NewRecord(data={"item": "quiabofrito para 11987650007"}))
    await db.commit(customer.id, data.collections.deleting(await data.collections.get(customer, "pedidos")))

    await business.engine.privacy.erasure.erase(customer, Subject(contact="11987650007"))

    assert b"quiabofrito" not in stored_bytes(business.folder, business.store.get("database_url"))


async def test_the_texts_of_statements_do_not_vary_with_the_number_of_rows(business, monkeypatch):
    """On PostgreSQL, each text becomes a stored function."""
    engine, texts = business.engine, set()
    db = engine.privacy.erasure.db
    commit = db.commit

    async def noting(id, *statements):
        texts.update(each.sql for each in statements)
        await commit(id, *statements)

    async def fill_and_delete(rows):
        customer = business.customer = await engine.tenancy.customers.create(NewCustomer(name="Nova"))
        content = "".join(["telefone,item\n", *(f"1198765{n:04},item {n}\n" for n in range(rows))]).encode()
        for name in ("leads", "pedidos", "trocas"):
            new = NewImport(name=name, filename="a.csv", content=content, contact_column="telefone")
            await engine.data.imports.run(customer, new)
        for n in range(2 * rows):
            user = {"ref": f"ref-{n % 2}"}
            await business.run_plan(("echo", {}), on_behalf_of=user, conversation_key=str(n), request_key=str(n))
        await engine.privacy.erasure.erase(customer, Subject(contact="ref-0"))
        await engine.data.records.delete_collection(customer, "trocas")
        await engine.tenancy.customers.delete(customer.id)

    monkeypatch.setattr(db, "commit", noting)
    await fill_and_delete(2)
    await fill_and_delete(5)

    shapes = Counter(re.sub(r"\?(, \?)*", "?", text) for text in texts)
    assert [shape for shape, count in shapes.items() if count > 1] == []
