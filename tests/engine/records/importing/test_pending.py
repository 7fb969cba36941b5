import asyncio
import random
import sys

import pytest

from atende_engine.core.errors import Invalid, TooLarge, Unavailable
from atende_engine.records.collections import CollectionChange, NewCollection
from atende_engine.records.importing import planning, writes
from atende_engine.records.records import NewRecord, Records
from tests.engine.records.importing.test_imports import Shop, keys

TEXT = {"type": "string"}


class Interrupted:
    """A database that lets something happen just before one commit: the next that deletes a batch, or a later one."""

    def __init__(self, db):
        self._db, self.meanwhile, self.skips, self.marker = db, None, 0, "DELETE FROM import_batches"
        self.most_rows = 0

    def __getattr__(self, name):
        return getattr(self._db, name)

    async def commit(self, customer_id, *statements):
        self.most_rows = max(self.most_rows, *(len(each.rows) for each in statements))
        if self.meanwhile and any(self.marker in each.sql for each in statements):
            self.skips -= 1
            if self.skips < 0:
                meanwhile, self.meanwhile = self.meanwhile, None
                await meanwhile()
        await self._db.commit(customer_id, *statements)


@pytest.fixture
def shop(db, clock, customer, monkeypatch):
    monkeypatch.setattr(writes, "BATCH_WRITES", 2)
    shop = Shop(interrupted := Interrupted(db), clock, customer)
    shop.db, shop.api = interrupted, Records(db, shop.store)
    return shop


async def waiting(db):
    return len(await db.fetch("SELECT body FROM import_batches UNION ALL SELECT body FROM pending_imports"))


async def put(shop, name, key, **data):
    return await shop.api.create(shop.customer, name, NewRecord(data=data, external_id=key))


async def test_edits_to_other_fields_are_kept_and_a_clash_is_reported(shop, db):
    await shop.load("p", "sku,cor,estado\na,azul,novo\nb,azul,novo\nc,azul,novo\nd,azul,novo", key_column="sku")

    async def edit():
        await put(shop, "p", "a", sku="a", cor="azul", estado="usado")
        await put(shop, "p", "b", sku="b", cor="preto", estado="novo")
        await shop.api.delete(shop.customer, "p", (await shop.records("p"))[2].id)
        await put(shop, "p", "e", sku="e", cor="preto")

    shop.db.meanwhile = edit
    done = await shop.load("p", "sku,cor,estado" + "".join(f"\n{k},rosa,novo" for k in "abcdef"), key_column="sku")

    found = {each.external_id: (each.data["cor"], each.data.get("estado")) for each in await shop.records("p")}
    same = dict.fromkeys("df", ("rosa", "novo"))
    assert found == {"a": ("rosa", "usado"), "b": ("preto", "novo"), "e": ("preto", None), **same}
    assert (done.created, done.updated, await waiting(db)) == (1, 2, 0)
    assert done.warnings[-1].endswith("rows 3 to 4, 6.")


async def test_a_person_who_gets_a_lead_meanwhile_gets_no_second_one(shop):
    shop.db.meanwhile, shop.db.skips = (lambda: put(shop, "leads", None, email="c@example.com")), 0
    rows = "".join(f"\n{name},{name}@example.com" for name in "abc")

    done = await shop.load("leads", f"nome,email{rows}", contact_column="email")

    assert (done.created, len(await shop.records("leads")), done.warnings[-1][-6:]) == (2, 3, "row 4.")


async def test_rows_are_checked_again_if_the_schema_changes(shop):
    await shop.load("p", "sku,cor\na,azul", key_column="sku")
    change = CollectionChange(expected_revision="1", schema={"properties": {"cor": {"enum": ["azul"]}}})
    shop.db.meanwhile = lambda: shop.api.change_collection(shop.customer, "p", change)

    await shop.load("p", "sku,cor\nb,rosa\nc,azul", key_column="sku")

    assert await keys(shop, "p") == ["a", "c"]


async def test_no_row_reaches_a_later_collection_of_the_same_name(shop, db, clock):
    async def replace():
        await shop.api.delete_collection(shop.customer, "p")
        clock.advance(seconds=1)
        await shop.store.collections.create(shop.customer, NewCollection(name="p", schema={}))

    shop.db.meanwhile, shop.db.skips = replace, 1
    await shop.load("p", "sku\na\nb\nc\nd\ne", key_column="sku")

    assert (await keys(shop, "p"), await waiting(db)) == ([], 0)


@pytest.mark.parametrize("stop", [Unavailable("the database failed"), asyncio.CancelledError()])
@pytest.mark.parametrize(("marker", "count"), [("DELETE FROM import_batches", 5), ("INSERT INTO import_batches", 0)])
async def test_a_job_finishes_an_import_that_had_begun_and_drops_one_that_had_not(shop, db, clock, stop, marker, count):
    async def fail():
        raise stop

    shop.db.meanwhile, shop.db.skips, shop.db.marker = fail, 1, marker
    with pytest.raises(type(stop)):
        await shop.load("leads", "nome,cor" + "\nAna,azul" * 5)
    assert await waiting(db)

    restarted = Shop(db, clock, shop.customer)
    working = asyncio.create_task(restarted.jobs.work())
    async with asyncio.timeout(20):
        while await db.fetch("SELECT id FROM jobs"):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    working.cancel()
    await asyncio.wait([working])

    assert (len(await shop.records("leads")), await waiting(db)) == (count, 0)


async def test_two_imports_at_once_take_turns(shop):
    text = "nome,email" + "".join(f"\n{name},{name}@example.com" for name in "abcde")

    done = await asyncio.gather(*(shop.load("leads", text, contact_column="email") for _ in range(2)))

    assert [each.created for each in done] == [5, 0]


@pytest.mark.parametrize("rule", [{"unique": [["inicio"]]}, {"booking": {"start": "inicio", "minutes": 45}}])
async def test_rows_may_swap_and_shift_across_commits(shop, rule):
    schema = {"properties": {"sku": TEXT, "inicio": TEXT | {"format": "date-time"}}}
    await shop.store.collections.create(shop.customer, NewCollection(name="v", schema=schema, **rule))

    async def load(hours):
        rows = "".join(f"\n{n},2026-03-20 {hour:02}:00" for n, hour in enumerate(hours))
        done = await shop.load("v", f"sku,inicio{rows}", key_column="sku")
        assert ([int(each.data["inicio"][11:13]) for each in await shop.records("v")], done.warnings) == (hours, [])

    await load([*range(12)])
    await load([*range(1, 13)])
    assert shop.db.most_rows == 2
    await load(random.Random(0).sample(range(14), 12))


@pytest.mark.slow
async def test_a_child_process_checks_a_large_file_whole(shop, db, monkeypatch):
    monkeypatch.setattr(planning, "MAX_BYTES_IN_A_THREAD", 0)
    await shop.load("p", "sku,cor\na,azul\nb,azul\nc,azul", key_column="sku")

    with pytest.raises(Invalid, match="row 5: row 2 has the same key"):
        await shop.load("p", "sku,cor\nd,azul\ne,azul\nf,azul\nd,azul", key_column="sku")
    with pytest.raises(Invalid, match="would delete 3"):
        await shop.load("p", "sku,cor\nd," + "azul " * 20_000, key_column="sku", remove_missing=True, max_deleted=0)

    assert (await keys(shop, "p"), await waiting(db)) == (["a", "b", "c"], 0)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
async def test_a_check_that_needs_too_much_memory_is_refused_and_changes_nothing(shop, db, monkeypatch):
    monkeypatch.setattr(planning, "MAX_MEMORY_BYTES", 2**20)

    with pytest.raises(TooLarge, match="limit of 1 MiB of memory"):
        await shop.load("leads", "nome\n" + "".join(f"Maria {n}\n" for n in range(20_000)))

    assert (await shop.records("leads"), await waiting(db)) == ([], 0)


async def test_a_contact_that_is_replaced_meanwhile_is_not_given_back(shop, db):
    await shop.load("leads", "id,email,cor\na,velho@example.com,azul", key_column="id", contact_column="email")
    [lead] = await shop.records("leads")
    shop.db.meanwhile = lambda: put(shop, "leads", "a", **lead.data | {"email": "novo@example.com"})

    await shop.load("leads", "id,email,cor\na,velho@example.com,rosa", key_column="id", contact_column="email")

    [lead] = await shop.records("leads")
    assert (lead.data["email"], lead.data["cor"]) == ("novo@example.com", "rosa")
    assert [row["value"] for row in await db.fetch("SELECT value FROM lead_contacts")] == ["novo@example.com"]
