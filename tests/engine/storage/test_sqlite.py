import asyncio
import sqlite3
from contextlib import AsyncExitStack

import pytest

from atende_engine.core.errors import Conflict, Unavailable
from atende_engine.storage import sqlite
from atende_engine.storage.database import NO_CUSTOMER, sql
from atende_engine.storage.sqlite import open_sqlite

pytestmark = pytest.mark.sqlite


def add(id):
    return sql("INSERT INTO customers (id, customer_id, revision, created_at, body) VALUES (?, ?, 1, '', '{}')", id, id)


async def ids(db):
    return [row["id"] for row in await db.fetch("SELECT id FROM customers ORDER BY id")]


@pytest.fixture
async def open_with(tmp_path, monkeypatch):
    """`await open_with(prepare)` gives a migrated database, each of whose connections went through `prepare`."""
    async with open_sqlite(tmp_path):
        pass
    connect = sqlite3.connect
    async with AsyncExitStack() as opened:

        async def open_with(prepare):
            def prepared(*args, **options):
                prepare(connection := connect(*args, **options))
                return connection

            monkeypatch.setattr(sqlite3, "connect", prepared)
            return await opened.enter_async_context(open_sqlite(tmp_path))

        yield open_with


async def test_waiting_transactions_share_a_commit_and_a_refused_one_is_undone_alone(open_with):
    statements, refusal = [], Conflict("taken")
    db = await open_with(lambda connection: connection.set_trace_callback(statements.append))

    outcomes = await asyncio.gather(
        db.commit(NO_CUSTOMER, add("a")),
        db.commit(NO_CUSTOMER, add("b"), add("a").or_raise(refusal)),
        db.commit(NO_CUSTOMER, add("c")),
        return_exceptions=True,
    )

    assert outcomes == [None, refusal, None]
    assert await ids(db) == ["a", "c"]
    assert statements.count("COMMIT") == 1


async def test_a_full_database_is_a_clear_error_and_loses_nothing(open_with):
    db = await open_with(lambda connection: connection.execute("PRAGMA max_page_count = 1").close())
    await db.commit(NO_CUSTOMER, add("a"))

    with pytest.raises(Unavailable, match="full"):
        await db.commit(NO_CUSTOMER, add("b"), add("c" * 1_000_000))
    await db.commit(NO_CUSTOMER, add("d"))
    assert await ids(db) == ["a", "d"]


async def test_a_second_server_cannot_open_the_folder(db, tmp_path):
    with pytest.raises(Unavailable, match="another server"):
        async with open_sqlite(tmp_path / "data"):
            pass


async def test_data_from_a_newer_version_is_refused_untouched(tmp_path):
    file = tmp_path / sqlite.FILE_NAME
    sqlite3.connect(file).executescript("PRAGMA user_version = 9999").connection.close()
    before = file.read_bytes()

    with pytest.raises(Unavailable, match="upgrade atende"):
        async with open_sqlite(tmp_path):
            pass
    assert file.read_bytes() == before


async def test_a_migration_that_fails_leaves_the_version_before_it(tmp_path, monkeypatch):
    scripts = [(1, "CREATE TABLE a (x)"), (2, "CREATE TABLE b (x); nonsense")]
    monkeypatch.setattr(sqlite, "migrations_after", lambda _: scripts)

    with pytest.raises(Unavailable):
        async with open_sqlite(tmp_path):
            pass
    stored = sqlite3.connect(tmp_path / sqlite.FILE_NAME)
    assert stored.execute("SELECT name, user_version FROM sqlite_master, pragma_user_version").fetchall() == [("a", 1)]


async def test_a_waiting_read_is_not_starved_by_loops_of_reads(db):
    done = []

    async def read(name, times):
        for _ in range(times):
            await db.fetch("SELECT 1")
        done.append(name)

    await asyncio.gather(*(read("loop", 200) for _ in range(sqlite.READERS)), read("once", 1))

    assert done[0] == "once"
