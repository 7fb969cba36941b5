import asyncio
import traceback
from contextlib import asynccontextmanager

import asyncpg
import pytest

from atende_engine.core.errors import AtendeError, Conflict, Invalid, NotFound, Unavailable
from atende_engine.core.settings import Settings
from atende_engine.storage import postgres as store_module
from atende_engine.storage.database import NO_CUSTOMER, sql
from atende_engine.storage.postgres import WRITERS_LOCK, open_postgres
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
