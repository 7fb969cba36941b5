"""Copies of tables for the sandbox, each a small SQLite database of its own."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from atende_engine.core.errors import TooLarge
from atende_engine.core.types import Json
from atende_engine.sql.query import identifier
from atende_engine.sql.worker import Cell
from atende_engine.storage.cache import VersionedCache
from atende_engine.storage.database import places
from atende_engine.tenancy.audience import Audience

MAX_COPIED_BYTES = 256 * 2**20
CACHE_BYTES = MAX_COPIED_BYTES
MAX_COLUMNS = 1000
FEW_VALUES = 8
"""A text column with no more values than this is as good as an enum."""

_LARGEST_INTEGER = 2**63 - 1


class SqlColumn(NamedTuple):
    name: str
    type: str = "TEXT"
    values: tuple[Cell, ...] = ()
    """The few values that it takes, if that is known."""
    words_of: str | None = None
    """The column of numbers whose field's words it holds."""


class ChangedRows(NamedTuple):
    ids: Sequence[str]
    rows: Sequence[Json]
    """Those of them that are still there."""


class History(NamedTuple):
    version: Callable[[], Awaitable[str]]
    changes: Callable[[str, str], Awaitable[ChangedRows | None]]
    """From one version to another, if that is known."""


@dataclass(frozen=True)
class SourceTable:
    """A table as one audience may see it."""

    name: str
    description: str
    columns: Sequence[SqlColumn]
    pages: Callable[[], AsyncIterator[Sequence[Json]]]
    history: History | None = None
    """None for a table that is one end user's own, or that changes too often to be worth keeping."""
    takes_further_fields: bool = False


@dataclass
class Copy:
    version: str
    columns: Sequence[SqlColumn]
    image: bytes
    with_values: Sequence[SqlColumn] | None = None


class Copies:
    """Keeps copies and brings them up to date, least recently used out first. End users share only public tables."""

    def __init__(self, capacity: int = CACHE_BYTES) -> None:
        self._cache: VersionedCache[tuple[str, str, bool], Copy] = VersionedCache(
            capacity, lambda copy: len(copy.image)
        )

    async def of(self, audience: Audience, source: SourceTable) -> Copy:
        if not source.history:
            return await _copy(source, "")
        key, shape = (audience.customer.id, source.name, audience.end_user is not None), tuple(source.columns)
        async with self._cache.loading(key):
            # Read before the rows, so that a change during the copy is followed next time.
            version = await source.history.version()
            copy = self._cache.get(key, shape)
            if copy and copy.version != version:
                self._cache.take(key)
                changes = await source.history.changes(copy.version, version)
                copy = await asyncio.to_thread(_patched, source, copy, changes, version) if changes else None
            copy = copy or await _copy(source, version)
            self._cache.put(key, shape, copy)
            return copy

    async def columns(self, audience: Audience, source: SourceTable) -> Sequence[SqlColumn]:
        """With the few values that each takes, which costs a pass over the rows."""
        copy = await self.of(audience, source)
        copy.with_values = copy.with_values or await asyncio.to_thread(_with_values, source, copy)
        return copy.with_values

    def forget(self, customer_id: str) -> None:
        self._cache.forget(lambda key: key[0] == customer_id)


def cell(value: object) -> Cell:
    """A JSON value as SQLite holds it. A list or an object is JSON text."""
    if isinstance(value, int) and abs(value) > _LARGEST_INTEGER:
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else json.dumps(value, ensure_ascii=False)


def within_limit(size: int) -> None:
    if size > MAX_COPIED_BYTES:
        raise TooLarge(f"sql: the tables of one query hold at most {MAX_COPIED_BYTES >> 20} MiB")


async def _copy(source: SourceTable, version: str) -> Copy:
    builder = _CopyBuilder(source)
    async for page in source.pages():
        await asyncio.to_thread(builder.add, page)
    return await asyncio.to_thread(builder.finish, version)


def _patched(source: SourceTable, copy: Copy, changes: ChangedRows, version: str) -> Copy | None:
    with closing(_CopyBuilder(source, copy)) as builder:
        return builder.finish(version) if builder.replace(changes) else None


def _with_values(source: SourceTable, copy: Copy) -> list[SqlColumn]:
    with closing(_CopyBuilder(source, copy)) as builder:
        return [builder.with_values(column) for column in copy.columns]


class _CopyBuilder:
    def __init__(self, source: SourceTable, start: Copy | None = None) -> None:
        self._declared = {column.name for column in source.columns}
        self._table = identifier(source.name)
        self._grows = source.takes_further_fields
        self._columns: dict[str, SqlColumn] = {}
        """By name in lower case, since SQLite does not tell `Name` from `name`."""
        for column in (start or source).columns:
            self._columns.setdefault(column.name.lower(), column)
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        if start:
            self._db.deserialize(start.image)
            self._db.execute("PRAGMA secure_delete = ON")
        else:
            definitions = ", ".join(f"{identifier(column.name)} {column.type}" for column in self._columns.values())
            self._db.execute(f"CREATE TABLE {self._table} ({definitions})")

    def add(self, records: Sequence[Json]) -> None:
        self._admit(records)
        self._db.executemany(f"INSERT INTO {self._table} VALUES ({places(self._columns)})", map(self._row, records))
        self._commit()

    def replace(self, changes: ChangedRows) -> bool:
        """Each row keeps its place. False if only a new copy would be right."""
        self._admit(changes.rows)
        if "_rowid_" in self._columns:  # A field of that name hides SQLite's own.
            return False
        further = [identifier(column.name) for column in self._columns.values() if column.name not in self._declared]
        listed = ", ".join(["id", "_rowid_", *further])
        old = self._db.execute(f"SELECT {listed} FROM {self._table} WHERE id IN ({places(changes.ids)})", changes.ids)
        held = {id: rest for id, *rest in old}
        self._db.executemany(f"DELETE FROM {self._table} WHERE _rowid_ = ?", [row[:1] for row in held.values()])
        names = ", ".join(identifier(column.name) for column in self._columns.values())
        # New rows come last, or one of them could take the place of a row that is yet to be put back.
        rows = sorted(changes.rows, key=lambda row: row["id"] not in held)
        self._db.executemany(
            f"INSERT INTO {self._table} (_rowid_, {names}) VALUES (?, {places(self._columns)})",
            ([held.get(row["id"], [None])[0], *self._row(row)] for row in rows),
        )
        self._commit()
        # A further field is a column only while some record holds it.
        touched = {
            name for row in held.values() for name, value in zip(further, row[1:], strict=True) if value is not None
        }
        return all(
            self._db.execute(f"SELECT 1 FROM {self._table} WHERE {name} NOTNULL LIMIT 1").fetchall() for name in touched
        )

    def finish(self, version: str) -> Copy:
        with closing(self):
            return Copy(version, [*self._columns.values()], self._db.serialize())

    def close(self) -> None:
        self._db.close()

    def _commit(self) -> None:
        self._db.commit()
        [(size,)] = self._db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        within_limit(size)

    def _admit(self, records: Sequence[Json]) -> None:
        for name in dict.fromkeys(name for record in records for name in record) if self._grows else ():
            if name.lower() not in self._columns and name.isprintable() and len(self._columns) < MAX_COLUMNS:
                self._columns[name.lower()] = SqlColumn(name, type="")
                self._db.execute(f"ALTER TABLE {self._table} ADD COLUMN {identifier(name)}")

    def _row(self, record: Mapping[str, object]) -> list[Cell]:
        any_case = {name.lower(): value for name, value in record.items()} if self._grows else {}
        return [cell(record.get(column.name, any_case.get(key))) for key, column in self._columns.items()]

    def with_values(self, column: SqlColumn) -> SqlColumn:
        if column.values or column.name.endswith(("_id", "_at")):
            return column
        name = identifier(column.name)
        texts = f"{name} FROM {self._table} WHERE typeof({name}) = 'text'"
        values = [value for (value,) in self._db.execute(f"SELECT DISTINCT {texts} LIMIT {FEW_VALUES + 1}")]
        repeats = self._db.execute(f"SELECT {texts} LIMIT 1 OFFSET {len(values)}").fetchone()
        is_enum = repeats and len(values) <= FEW_VALUES and all(len(value) <= 30 for value in values)
        return column._replace(values=tuple(values)) if is_enum else column
