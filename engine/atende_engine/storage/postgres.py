"""The PostgreSQL database, which several servers can share.

One customer's commits take turns under that customer's lock, so a guard sees what it would see on SQLite. Those that
wait go together, as a single call of a function in `postgres.sql`: that is one round trip, and a server that freezes
holds no lock. A call never has two customers, so neither can hold the other up, and their locks cannot deadlock.
Nothing relies on a session, so a pooler may give each one another connection.
"""

import asyncio
import hashlib
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import lru_cache, partial
from importlib.resources import files
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import asyncpg
import stamina
from pydantic_core import to_json

from atende_engine.core.errors import Invalid, TooLarge, Unavailable
from atende_engine.core.settings import DATABASE_WRITERS
from atende_engine.storage.batches import Batches
from atende_engine.storage.cache import ConfigCache
from atende_engine.storage.database import Dialect, Row, Statement, Value, wake_after
from atende_engine.storage.postgres_url import BAD_URL, PostgresUrl, read_url
from atende_engine.storage.versions import migrations_after

if TYPE_CHECKING:
    Pool = asyncpg.Pool[asyncpg.Record]
    Connection = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]

READERS = 8
READ_SECONDS = 30
WRITE_SECONDS = 120
RETRIES = 3
WRITERS_LOCK = int.from_bytes(b"atende")
"""Commits share it. A migration or a restore takes it alone."""

_NAME = {"application_name": "atende"}
# A statement must see what was committed while its transaction waited for the lock.
_SESSION = {"default_transaction_isolation": "read committed", "jit": "off"}
# Migrations name SQLite's types: numbers of 64 bits, and text that sorts by code point.
_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE PRECISION", "TEXT": 'TEXT COLLATE "C"'}
_SETUP = (files(__package__) / "postgres.sql").read_text(encoding="utf-8")
_SETUP_DIGEST = hashlib.sha256(_SETUP.encode()).hexdigest()
_PLACEHOLDER = re.compile(r"('[^']*')|\?")

T = TypeVar("T")


class _Transaction(NamedTuple):
    statements: Sequence[Statement]
    json: str


class PostgresDatabase:
    dialect: Dialect = "postgres"
    exclusive = False

    def __init__(self, writers: "Pool", readers: "Pool") -> None:
        self._writers = writers
        self._readers = readers
        # The pool would let a customer who has just given a connection back take it again, ahead of those who wait.
        self._writing = asyncio.Semaphore(writers.get_max_size())
        self._commits: WeakValueDictionary[str, Batches[_Transaction]] = WeakValueDictionary()
        self._defined: set[str] = set()
        self._refreshes = Batches(self._check_cache)
        self._cache = ConfigCache()
        self._cache_marks: set[object] = set()

    async def fetch(self, query: str, *args: Value) -> Sequence[Row]:
        with reported():
            async with self._readers.acquire(timeout=READ_SECONDS) as reader:
                return await reader.fetch(_numbered(query), *args, timeout=READ_SECONDS)

    async def recall(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        return await self._cache.recall(key, read)

    async def refresh(self) -> None:
        await self._refreshes.join(None)

    async def commit(self, customer_id: str, *statements: Statement) -> None:
        if not (commits := self._commits.get(customer_id)):
            commits = self._commits[customer_id] = Batches(partial(self._write, customer_id), self._writing)
        await commits.join(_Transaction(statements, to_json([_step(each) for each in statements]).decode()))

    async def scrub(self) -> None:
        """Dead rows and the write-ahead log are the PostgreSQL server's to reclaim."""

    async def flush(self) -> None:
        for commits in list(self._commits.values()):
            await commits.flush()
        await self._refreshes.flush()

    async def _check_cache(self, callers: Sequence[None]) -> Sequence[None]:
        marks = {row["mark"] for row in await self.fetch("SELECT mark FROM cache_marks")}
        if marks != self._cache_marks:
            self._cache_marks = marks
            self._cache.forget()
        return callers

    async def _write(self, customer_id: str, group: Sequence[_Transaction]) -> Sequence[Exception | None]:
        try:
            with reported():
                failed = {row["place"]: row for row in await self._commit_together(customer_id, group)}
        finally:
            if any(statement.invalidates_cache for each in group for statement in each.statements):
                self._cache.forget()
            wake_after(statement for each in group for statement in each.statements)
        return [_failure(each, failed[place]) if place in failed else None for place, each in enumerate(group)]

    async def _commit_together(self, customer_id: str, group: Sequence[_Transaction]) -> Sequence[Row]:
        """Never sent again after a lost connection: it may have been committed."""
        query = "SELECT * FROM commit_together($1, $2, $3)"
        args = WRITERS_LOCK, customer_lock(customer_id), [each.json for each in group]
        undone = asyncpg.DeadlockDetectedError, asyncpg.SerializationError, asyncpg.UndefinedFunctionError
        async for attempt in stamina.retry_context(undone, RETRIES + 1, timeout=None, wait_max=0):
            with attempt:
                texts = {statement.sql for each in group for statement in each.statements}
                # After a migration or a failover, a function that this server once made may be gone.
                for text in texts - self._defined if attempt.num == 1 else texts:
                    await self._define(text)
                rows = await self._writers.fetch(query, *args, timeout=WRITE_SECONDS)
        return rows

    async def _define(self, text: str) -> None:
        if name := _function(text):
            forms = _numbered(text), _numbered(text, "argument_")
            query = "SELECT define_statement($1, $2, $3, $4)"
            await self._writers.execute(query, WRITERS_LOCK, name, *forms, timeout=WRITE_SECONDS)
            self._defined.add(text)


def customer_lock(customer_id: str) -> int:
    return int.from_bytes(hashlib.sha256(customer_id.encode()).digest()[:8], signed=True)


def _failure(transaction: _Transaction, row: Row) -> Exception | None:
    if row["refused"]:
        return transaction.statements[int(row["statement"])].refusal
    if row["code"] == asyncpg.ProgramLimitExceededError.sqlstate:
        return TooLarge("an id, key or contact is too long to store")
    cause = _cause(row["code"], row["message"])
    return RuntimeError(cause) if row["code"].startswith("23") else Unavailable(cause)


def _cause(code: str, message: str) -> str:
    may_quote_a_value = code.startswith(("22", "42601"))
    return f"the database failed: {'a statement was rejected' if may_quote_a_value else message} (SQLSTATE {code})"


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except asyncpg.PostgresError as error:
        raise Unavailable(_cause(error.sqlstate, error.args[0])) from None
    except TimeoutError:
        raise Unavailable("the database did not answer in time") from None
    except ssl.SSLCertVerificationError as error:
        raise Unavailable(
            f"the database's certificate is not trusted ({error.verify_message}). ATENDE_DATABASE_URL must name the "
            "host as the certificate does, and give its authority's file as sslrootcert, unless that is a public one"
        ) from None
    except ssl.SSLError as error:
        raise Unavailable(f"TLS with the database failed, or a certificate is unreadable ({error.reason})") from None
    except asyncpg.ClientConfigurationError as error:
        raise Invalid(f"ATENDE_DATABASE_URL: {error.args[0]}") from None
    except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        if "rejected SSL upgrade" in str(error):
            raise Unavailable("the database offers no TLS, which ATENDE_DATABASE_URL requires") from None
        raise Unavailable(f"the database cannot be reached ({type(error).__name__})") from None


@lru_cache(maxsize=1024)
def _numbered(query: str, prefix: str = "$") -> str:
    numbers = count(1)
    return _PLACEHOLDER.sub(lambda found: found[1] or f"{prefix}{next(numbers)}", query)


@lru_cache(maxsize=1024)
def _function(text: str) -> str | None:
    """The name of the stored function that binds a statement's values, if it takes any."""
    return f"statement_{hashlib.sha256(text.encode()).hexdigest()[:32]}" if _numbered(text) != text else None


def _step(statement: Statement) -> tuple[str, list[list[Value]] | None, bool, bool]:
    flags = bool(statement.refusal), statement.invalidates_cache
    if name := _function(statement.sql):
        return f"SELECT {name}($1)", [[_argument(value) for value in row] for row in statement.rows], *flags
    return statement.sql, None, *flags


def _argument(value: Value) -> Value:
    if isinstance(value, str):
        return escaped(value)
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return int(value) if isinstance(value, bool) else value


def escaped(text: str) -> str:
    """PostgreSQL's text cannot hold NUL. This loses nothing, and keeps the order."""
    return text.replace("\1", "\1\2").replace("\0", "\1\1")


def _unescaped(text: str) -> str:
    return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text


def _number(text: str) -> int | float:
    return float(text) if "." in text else int(text)


async def _read_as_sqlite_does(connection: "asyncpg.Connection[Any]") -> None:
    await connection.set_type_codec("text", schema="pg_catalog", encoder=escaped, decoder=_unescaped)
    await connection.set_type_codec("numeric", schema="pg_catalog", encoder=str, decoder=_number)


async def _leave_as_it_is(connection: "asyncpg.Connection[Any]") -> None:
    """Nothing changes a session, so the round trip that resets one is saved."""


@asynccontextmanager
async def open_pool(url: str, size: int) -> AsyncIterator["Pool"]:
    place = read_url(url)
    try:
        with reported():
            # A pooler refuses a session's settings, and may lose a prepared statement or give it to another client.
            is_pooled = await _is_pooled(place)
            pool = await asyncpg.create_pool(
                place.dsn,
                min_size=1,
                max_size=size,
                timeout=place.connect_seconds,
                server_settings=_NAME if is_pooled else _NAME | _SESSION,
                statement_cache_size=0 if is_pooled else 100,
                init=_read_as_sqlite_does,
                reset=_leave_as_it_is,
            )
    except ValueError:
        raise Invalid(BAD_URL) from None
    try:
        yield pool
    finally:
        pool.terminate()


async def _is_pooled(place: PostgresUrl) -> bool:
    """A pooler greets its client with a process id of its own making."""
    probe = await asyncpg.connect(place.dsn, timeout=place.connect_seconds, statement_cache_size=0)
    try:
        query = "SELECT pg_backend_pid(), current_setting('default_transaction_isolation')"
        [(process, isolation)] = await probe.fetch(query, timeout=READ_SECONDS)
        is_pooled = place.is_pooled or process != probe.get_server_pid()
    finally:
        probe.terminate()
    if is_pooled and isolation != "read committed":
        raise Unavailable(
            f"the database's default isolation is {isolation}, and a pooler does not let atende change it; "
            "run ALTER ROLE CURRENT_USER SET default_transaction_isolation = 'read committed'"
        )
    return is_pooled


async def prepare(connection: "Connection") -> int:
    """Hold off other writers until the transaction ends, and give the stored format: 0 if it was never used."""
    if (encoding := await connection.fetchval("SHOW server_encoding")) != "UTF8":
        raise Unavailable(f"the database's encoding is {encoding}; create it with ENCODING 'UTF8'")
    await connection.execute("SELECT pg_advisory_xact_lock($1)", WRITERS_LOCK)
    await connection.execute(f"{_SETUP}; COMMENT ON TABLE versions IS '{_SETUP_DIGEST}'")
    return int(await connection.fetchval("SELECT format FROM versions"))


async def _is_up_to_date(connection: "Connection") -> bool:
    """It takes no lock, which would wait for one customer's long commit and hold up all others meanwhile."""
    if await connection.fetchval("SELECT obj_description(to_regclass('versions'), 'pg_class')") != _SETUP_DIGEST:
        return False
    return not migrations_after(await connection.fetchval("SELECT format FROM versions"), "postgres")


async def migrate(connection: "Connection", version: int, script: str) -> None:
    await connection.execute(re.sub(rf"\b({'|'.join(_TYPES)})\b", lambda name: _TYPES[name[0]], script))
    await connection.execute("UPDATE versions SET format = $1", version)
    await connection.execute("SELECT forget_statements()")


async def _bring_up_to_date(connection: "Connection") -> None:
    async with connection.transaction():
        await connection.execute("SET LOCAL idle_in_transaction_session_timeout = '5s'")  # It holds the lock.
        for version, script in migrations_after(await prepare(connection), "postgres"):
            await migrate(connection, version, script)


@asynccontextmanager
async def open_postgres(url: str, writers: int = DATABASE_WRITERS) -> AsyncIterator[PostgresDatabase]:
    """Open the database, migrating it if need be."""
    async with AsyncExitStack() as stack:
        pool = await stack.enter_async_context(open_pool(url, writers))
        with reported():
            async with pool.acquire() as connection:
                if not await _is_up_to_date(connection):
                    await _bring_up_to_date(connection)
        database = PostgresDatabase(pool, await stack.enter_async_context(open_pool(url, READERS)))
        stack.push_async_callback(database.flush)
        yield database
