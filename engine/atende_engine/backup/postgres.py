"""Backing up and restoring a PostgreSQL database."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from atende_engine.backup.archive import DROP_LEASES, ArchiveReader, Begin, TableHeading, in_order
from atende_engine.core.errors import Conflict
from atende_engine.storage.database import Value
from atende_engine.storage.postgres import escaped, migrate, open_pool, prepare, reported
from atende_engine.storage.versions import migrations_after

if TYPE_CHECKING:
    import asyncpg

    from atende_engine.storage.postgres import Connection

_UNNAMED = ""
"""Behind a pooler, a statement with a name would stay on the connection and clash with the next backup's."""
_IS_USED = "SELECT to_regclass('versions') IS NOT NULL"
_PARENTS = """
    SELECT relname, array(SELECT confrelid::regclass::name FROM pg_constraint WHERE conrelid = t.oid AND contype = 'f')
    FROM pg_class AS t
    WHERE relkind = 'r' AND relname NOT IN ('versions', 'cache_marks')
    AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass('versions'))
"""


def dump(url: str, begin: Begin) -> int:
    return asyncio.run(_dump(url, begin))


def load(url: str, reader: ArchiveReader) -> None:
    asyncio.run(_load(url, reader))


async def _dump(url: str, begin: Begin) -> int:
    async with _transaction(url, isolation="repeatable_read") as connection:
        version = await connection.fetchval("SELECT format FROM versions") if await connection.fetchval(_IS_USED) else 0
        with begin(version) as writer, reported():
            for table in in_order({row[0]: row[1] for row in await connection.fetch(_PARENTS)}):
                query = await connection.prepare(f'SELECT * FROM "{table}"', name=_UNNAMED)
                columns = query.get_attributes()
                writer.write_heading(TableHeading(table=table, columns=[column.name for column in columns]))
                # Fifty rows of files at once could take a gigabyte.
                async for row in query.cursor(prefetch=4 if table in ("attachments", "files") else 50):
                    writer.write_row([int(value) if isinstance(value, bool) else value for value in row])
        return writer.rows


async def _load(url: str, reader: ArchiveReader) -> None:
    async with _transaction(url, isolation="read_committed") as connection:
        if await prepare(connection):
            raise Conflict("atende has already used this database; restore into a new one, before any server starts")
        for version, script in migrations_after(0, "postgres"):
            await migrate(connection, version, script)
            if version == reader.header.version:
                await _copy(connection, reader)
        await connection.execute(DROP_LEASES)


async def _copy(connection: "Connection", reader: ArchiveReader) -> None:
    """One COPY to a table: its references are checked at its end, so a record may come before its lead."""
    await connection.reset_type_codec("text", schema="pg_catalog")  # COPY takes only the built-in, binary one.
    for heading, rows in reader.tables():
        query = await connection.prepare(f'SELECT {heading.listed} FROM "{heading.table}"', name=_UNNAMED)
        types = [column.type.name for column in query.get_attributes()]
        records = (_stored(row, types) for row in rows)
        await connection.copy_records_to_table(heading.table, records=records, columns=heading.columns)
        await connection.execute(f'ANALYZE "{heading.table}"')


def _stored(row: Sequence[Value], types: Sequence[str]) -> list[Value]:
    return [
        escaped(value) if isinstance(value, str) else bool(value) if kind == "bool" and value is not None else value
        for value, kind in zip(row, types, strict=True)
    ]


@asynccontextmanager
async def _transaction(url: str, isolation: "asyncpg.transaction._IsolationLevels") -> AsyncIterator["Connection"]:
    async with open_pool(url, 1) as pool:
        with reported():
            async with pool.acquire() as connection, connection.transaction(isolation=isolation):
                await connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")  # The file may be slow.
                yield connection
