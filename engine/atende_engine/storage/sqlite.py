"""The SQLite database: one writer that commits waiting transactions together, and separate readers."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import aiosqlite
from filelock import FileLock, Timeout

from atende_engine.core.errors import Unavailable
from atende_engine.storage.batches import Batches
from atende_engine.storage.cache import ConfigCache
from atende_engine.storage.database import Dialect, Row, Statement, Value, wake_after
from atende_engine.storage.sqlite_scrub import (
    STEP_SECONDS,
    DatabaseFile,
    LogInUse,
    begin_merge,
    merge_some,
    rewrite_once,
)
from atende_engine.storage.versions import migrations_after

FILE_NAME = "atende.db"
READERS = 3
TRIES_BESIDE_READS = 20

T = TypeVar("T")
Transaction = Sequence[Statement]


class _Connection(aiosqlite.Connection):
    """A connection that takes a whole job in one trip to its thread: a trip costs more than most statements."""

    async def call(self, job: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return cast(T, await self._execute(job, self._conn))  # type: ignore[no-untyped-call]
        except sqlite3.DatabaseError as error:
            raise Unavailable(f"the database failed: {error}") from error


class SqliteDatabase:
    dialect: Dialect = "sqlite"
    exclusive = True

    def __init__(self, writer: _Connection, readers: Sequence[_Connection], file: DatabaseFile) -> None:
        self._file = file
        self._writer = writer
        self._readers = list(readers)
        # A queue would let a caller who has just given a reader back take it again, ahead of those who wait.
        self._reading = asyncio.Semaphore(len(readers))
        self._commits = Batches(self._write)
        self._cache = ConfigCache()
        self._scrubbing = asyncio.Lock()

    async def fetch(self, query: str, *args: Value) -> Sequence[Row]:
        async with self._reading:
            reader = self._readers.pop()
            try:
                return await reader.call(lambda connection: connection.execute(query, args).fetchall())
            finally:
                self._readers.append(reader)

    async def recall(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        return await self._cache.recall(key, read)

    async def refresh(self) -> None:
        """No other server changes it."""

    async def commit(self, customer_id: str, *statements: Statement) -> None:
        await self._commits.join(statements)

    async def scrub(self) -> None:
        async with self._scrubbing:
            await self._writer.call(rewrite_once)
            await self._writer.call(begin_merge)
            while await self._writer.call(merge_some):
                pass
            start: int | None = 0
            try:
                while start is not None:
                    start = await self._zero_some(start)
                    await asyncio.to_thread(self._file.sync)
            except OSError as error:
                raise Unavailable(f"the database failed: {error.strerror or error}") from error
            finally:
                await self._writer.call(self._file.end_zeroing)

    async def _zero_some(self, start: int) -> int | None:
        step = partial(self._file.zero_some, start=start)
        for _ in range(TRIES_BESIDE_READS):
            with suppress(LogInUse):
                return await self._writer.call(step)
            await asyncio.sleep(2 * STEP_SECONDS)
        async with AsyncExitStack() as held:
            for _ in range(READERS):  # Long reads that overlap would never leave the log alone.
                await held.enter_async_context(self._reading)
            with suppress(LogInUse):
                return await self._writer.call(step)
        raise Unavailable("another program, such as a backup, is reading the database; repeat this after it")

    async def flush(self) -> None:
        await self._commits.flush()

    async def _write(self, group: Sequence[Transaction]) -> Sequence[Exception | None]:
        try:
            return await self._writer.call(lambda connection: _commit_together(connection, group))
        finally:
            if any(statement.invalidates_cache for transaction in group for statement in transaction):
                self._cache.forget()
            wake_after(statement for transaction in group for statement in transaction)


def _commit_together(connection: sqlite3.Connection, group: Sequence[Transaction]) -> list[Exception | None]:
    """One write to disk for the group. Refusals are rare, so it is first tried without the cost of savepoints."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        try:
            for transaction in group:
                for statement in transaction:
                    _apply(connection, statement)
        except Exception:
            connection.rollback()
        else:
            return [None] * len(group)
    return _commit_each_alone(connection, group)


def _commit_each_alone(connection: sqlite3.Connection, group: Sequence[Transaction]) -> list[Exception | None]:
    """Still one write to disk, but a transaction that fails is undone alone."""
    failures: list[Exception | None] = []
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for transaction in group:
            connection.execute("SAVEPOINT one")
            try:
                for statement in transaction:
                    _apply(connection, statement)
                failures.append(None)
            except Exception as error:
                if not connection.in_transaction:  # A full disk or an I/O fault made SQLite undo the whole group.
                    raise
                connection.execute("ROLLBACK TO one")
                broke = isinstance(error, sqlite3.OperationalError)
                failures.append(Unavailable(f"the database failed: {error}") if broke else error)
            connection.execute("RELEASE one")
    return failures


def _apply(connection: sqlite3.Connection, statement: Statement) -> None:
    try:
        changed = connection.executemany(statement.sql, statement.rows).rowcount
    except sqlite3.IntegrityError:
        if not statement.refusal:
            raise
        changed = 0
    if statement.refusal and not changed:
        raise statement.refusal


@asynccontextmanager
async def _connect(path: Path) -> AsyncIterator[_Connection]:
    def connect() -> sqlite3.Connection:
        opened = sqlite3.connect(path, isolation_level=None)
        opened.row_factory = sqlite3.Row
        return opened

    connection = _Connection(connect, iter_chunk_size=64)
    async with connection:
        yield connection


def _prepare(connection: sqlite3.Connection) -> None:
    # Read the version first: a newer database is refused before anything is written to it.
    pending = migrations_after(connection.execute("PRAGMA user_version").fetchone()[0])
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON").close()
    with suppress(sqlite3.OperationalError):  # With no room on the disk now, it is left to the first erasure.
        rewrite_once(connection)
    for version, script in pending:
        with connection:
            connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {version}")


@asynccontextmanager
async def open_sqlite(folder: Path) -> AsyncIterator[SqliteDatabase]:
    """Open the folder's database, creating and migrating it if need be."""
    async with AsyncExitStack() as stack:
        try:
            await asyncio.to_thread(folder.mkdir, mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "server.lock", blocking=False))
            await asyncio.to_thread(_create_private, folder / FILE_NAME)
            file = stack.enter_context(closing(DatabaseFile(folder / FILE_NAME)))
        except Timeout:
            raise Unavailable(f"another server is using {folder}; stop it, or choose another data folder") from None
        except OSError as error:
            raise Unavailable(f"cannot use {folder} as the data folder: {error.strerror}") from None
        writer = await stack.enter_async_context(_connect(folder / FILE_NAME))
        await writer.call(_prepare)
        readers = [await stack.enter_async_context(_connect(folder / FILE_NAME)) for _ in range(READERS)]
        database = SqliteDatabase(writer, readers, file)
        stack.push_async_callback(database.flush)
        yield database


def _create_private(path: Path) -> None:
    if not path.exists():
        path.touch(mode=0o600)
