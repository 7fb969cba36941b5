import asyncio
import traceback
from contextlib import asynccontextmanager

import asyncpg
import pytest

from atende_engine.core.errors import AtendeError, Conflict, Invalid, NotFound, Unavailable
from atende_engine.core.settings import Settings
from atende_engine.storage import postgres as store_module
from atende_engine.storage.database import NO_CUSTOMER, sql
from atende_engine.storage.postgres import WRITERS_LOCK, customer_lock, open_postgres, prepare
from atende_engine.storage.stores import open_store
from atende_engine.tenancy.customers import Customers
from tests.engine.storage.test_database import add, ids


@pytest.fixture
def url(postgres, store):
    return store["database_url"]


@pytest.fixture
async def replica(url):
    async with open_postgres(url) as database:
        yield database


@asynccontextmanager
async def outsider(url):
    """A session in an open transaction."""
    connection = await asyncpg.connect(url)
    try:
        await connection.execute("BEGIN")
        yield connection
    finally:
        await connection.close()


async def until_blocked(db):
    async with asyncio.timeout(10):
        while not await db.fetch("SELECT 1 FROM pg_locks WHERE NOT granted"):  # noqa: ASYNC110
            await asyncio.sleep(0.005)


async def test_a_guard_sees_what_another_replica_commits_at_the_same_time(db, replica):
    def claim(id):
        text = "INSERT INTO customers SELECT ?, '', 1, '', '' WHERE NOT EXISTS (SELECT 1 FROM customers)"
        return sql(text, id).or_raise(Conflict("taken")), sql("SELECT pg_sleep(0.05)")

    await asyncio.gather(
        db.commit(NO_CUSTOMER, *claim("a")), replica.commit(NO_CUSTOMER, *claim("b")), return_exceptions=True
    )

    assert len(await ids(db)) == 1


@asynccontextmanager
async def held_open(db, url, customer_id, *statements):
    """The customer's commit has applied the statements, and ends after the block."""
    async with outsider(url) as other:
        await other.execute("SELECT pg_advisory_xact_lock(1)")
        commit = asyncio.create_task(db.commit(customer_id, *statements, sql("SELECT pg_advisory_xact_lock(1)")))
        await until_blocked(db)
        yield
        assert not commit.done()
    await commit


async def test_a_commit_held_open_holds_up_only_its_own_customer(db, replica, url):
    def configure(id):
        return add(id)._replace(invalidates_cache=True)

    await db.commit("a", configure("a0"))
    async with held_open(db, url, "a", configure("a1")), asyncio.timeout(20):
        same = [asyncio.create_task(db.commit("a", add("a2"))), asyncio.create_task(replica.commit("a", add("a3")))]
        await asyncio.gather(db.commit("b", configure("b")), replica.commit("c", configure("c")))
        assert await ids(db) == ["a0", "b", "c"]
    await asyncio.gather(*same)

    assert await ids(db) == ["a0", "a1", "a2", "a3", "b", "c"]


async def test_a_change_that_began_first_and_ends_last_still_reaches_other_caches(db, replica, url):
    def cached():
        return replica.recall("ids", lambda: ids(replica))

    async with held_open(db, url, "a", add("a")._replace(invalidates_cache=True)):
        await db.commit("b", add("b")._replace(invalidates_cache=True))
        await replica.refresh()
        assert await cached() == ["b"]
    await replica.refresh()

    assert await cached() == ["a", "b"]


async def test_a_customer_who_waits_for_another_replica_takes_one_connection(url):
    async with open_postgres(url, writers=2) as db, asyncio.timeout(20):
        async with outsider(url) as other:
            await other.execute("SELECT pg_advisory_xact_lock($1)", customer_lock("a"))
            waiting = []
            for number in range(3):
                waiting.append(asyncio.create_task(db.commit("a", add(f"a{number}"))))
                await until_blocked(db)
            await db.commit("b", add("b"))
            assert await ids(db) == ["b"]
        await asyncio.gather(*waiting)


async def test_a_migration_or_a_restore_holds_up_every_customer(db, url):
    await db.commit("a", add("a"))
    async with outsider(url) as other:
        await prepare(other)
        commit = asyncio.create_task(db.commit("b", add("b")))
        await until_blocked(db)
        assert await ids(db) == ["a"]
    await commit


async def test_a_replica_with_nothing_to_migrate_starts_beside_a_commit_held_open(db, url):
    async with held_open(db, url, "a", add("a")), asyncio.timeout(20), open_postgres(url) as replica:
        await replica.commit("b", add("b"))
        assert await ids(db) == ["b"]


async def test_values_are_never_part_of_a_statements_text(db, postgres, url):
    postgres.execute(
        "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE stack text;"
        " BEGIN GET DIAGNOSTICS stack = PG_CONTEXT; new.body := stack; RETURN new; END $$;"
        " CREATE TRIGGER tell BEFORE INSERT ON customers FOR EACH ROW EXECUTE FUNCTION tell()",
        url,
    )
    await db.commit("a", add("private"))

    [row] = await db.fetch("SELECT body FROM customers")
    assert "INSERT INTO customers" in row["body"]
    assert "private" not in row["body"]


async def test_a_replica_goes_on_after_another_has_migrated(db, url, monkeypatch):
    await db.commit("a", add("a"))
    monkeypatch.setattr(store_module, "migrations_after", lambda *_: [(9999, "CREATE TABLE a (x TEXT)")])
    async with open_postgres(url):
        assert not await db.fetch("SELECT 1 FROM pg_proc WHERE prosrc LIKE '%INTO customers%'")

    await db.commit("a", add("b"))
    assert await ids(db) == ["a", "b"]


async def test_a_replica_that_would_miss_changes_to_the_configuration_is_shut_out(postgres, url):
    older = "CREATE FUNCTION commit_together(bigint, jsonb[]) RETURNS void LANGUAGE sql AS ''"
    postgres.execute(f"ALTER TABLE versions ADD settled text; COMMENT ON TABLE versions IS NULL; {older}", url)

    async with open_postgres(url) as db:
        with pytest.raises(Unavailable, match="settled"):
            await db.fetch("SELECT settled FROM versions")


async def test_a_refresh_forgets_what_another_replica_changed_and_nothing_else(db, replica, customer, clock):
    customers = Customers(replica, clock)
    await replica.refresh()
    kept = await customers.get(customer.id)
    await db.commit(NO_CUSTOMER, sql("DELETE FROM jobs"))
    await replica.refresh()
    assert await customers.get(customer.id) is kept

    await db.commit(NO_CUSTOMER, sql("DELETE FROM customers")._replace(invalidates_cache=True))
    await replica.refresh()

    with pytest.raises(NotFound):
        await customers.get(customer.id)


async def test_it_is_unavailable_while_postgres_is_down_and_then_goes_on(db, url, postgres):
    await db.commit(NO_CUSTOMER, add("a"))
    async with outsider(url) as other:
        await other.execute("SELECT pg_advisory_xact_lock($1)", WRITERS_LOCK)
        cut_off = asyncio.create_task(db.commit(NO_CUSTOMER, add("b").or_raise(Conflict("taken"))))
        await until_blocked(db)
        await asyncio.to_thread(postgres.stop)
    try:
        for call in (cut_off, db.commit(NO_CUSTOMER, add("c")), ids(db), db.refresh()):
            with pytest.raises(Unavailable):
                await call
    finally:
        postgres.start()

    await db.commit(NO_CUSTOMER, add("d"))
    assert await ids(db) == ["a", "d"]


async def test_a_deadlock_with_another_session_is_retried(db, url):
    await db.commit(NO_CUSTOMER, add("a"), add("b"))
    bump = "UPDATE customers SET revision = revision + 1 WHERE id = '{}'".format
    async with outsider(url) as other:
        await other.execute(f"SET deadlock_timeout = '1min'; {bump('b')}")
        committing = asyncio.create_task(db.commit(NO_CUSTOMER, sql(bump("a")), sql(bump("b"))))
        await until_blocked(db)
        await other.execute(f"{bump('a')}; COMMIT")
    await committing

    assert [row["revision"] for row in await db.fetch("SELECT revision FROM customers")] == [3, 3]


async def test_replicas_that_start_together_migrate_once(postgres):
    url = postgres.new_database(migrated=False)

    async def start(id):
        async with open_postgres(url) as db:
            await db.commit(NO_CUSTOMER, add(id))

    await asyncio.gather(*map(start, "abc"))
    assert postgres.execute("SELECT count(*) FROM customers, versions", url) == "3"


async def test_data_from_a_newer_version_is_refused(postgres, url):
    postgres.execute("UPDATE versions SET format = 9999", url)

    with pytest.raises(Unavailable, match="upgrade atende"):
        await open_postgres(url).__aenter__()


async def test_a_migration_that_fails_changes_nothing(postgres, url, monkeypatch):
    scripts = [(9998, "CREATE TABLE a (x TEXT)"), (9999, "nonsense")]
    monkeypatch.setattr(store_module, "migrations_after", lambda *_: scripts)

    with pytest.raises(Unavailable):
        await open_postgres(url).__aenter__()
    assert postgres.execute("SELECT to_regclass('a') IS NULL AND format < 9998 FROM versions", url) == "t"


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://atende:{secret}@127.0.0.1:{port}/postgres",
        "postgresql://atende:x@{secret}@127.0.0.1:{port}/postgres",
        "postgresql://atende:{secret}/x@127.0.0.1:{port}/postgres",
        "postgresql://127.0.0.1:{secret}",
        "mysql://atende:{secret}@127.0.0.1:{port}/postgres",
    ],
)
async def test_a_wrong_url_is_a_clear_error_without_the_password(postgres, form):
    secret = "hunter2"
    with pytest.raises(AtendeError, match=r"password authentication failed|ATENDE_DATABASE_URL") as raised:
        await open_postgres(form.format(secret=secret, port=postgres.port)).__aenter__()

    assert secret not in "".join(traceback.format_exception(raised.value))


async def test_a_rejected_value_is_not_repeated(db, url):
    with pytest.raises(Unavailable, match="22P02") as raised:
        await db.commit(NO_CUSTOMER, add("a", revision="private"))

    assert "private" not in raised.value.message


def test_the_secret_key_is_required(url):
    with pytest.raises(Invalid, match="ATENDE_SECRET_KEY"):
        open_store(Settings(database_url=url, secret_key=None))
