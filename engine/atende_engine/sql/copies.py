"""Copies of tables for the sandbox, each a small SQLite database of its own."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from atende_engine.core.errors import TooLarge
from atende_engine.core.types import Json
from atende_engine.sql.query import identifier
from atende_engine.sql.worker import Cell
from atende_engine.storage.cache import VersionedCache
from atende_engine.tenancy.audience import Audience

MAX_COPIED_BYTES = 256 * 2**20
CACHE_BYTES = 64 * 2**20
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


@dataclass(frozen=True)
class SourceTable:
    """A table as one audience may see it."""

    name: str
    description: str
    columns: Sequence[SqlColumn]
    pages: Callable[[], AsyncIterator[Sequence[Json]]]
    version: Callable[[], Awaitable[Hashable]] | None = None
    """None for a table that changes too often to be worth keeping."""
    takes_further_fields: bool = False


class Copy(NamedTuple):
    columns: Sequence[SqlColumn]
    image: bytes


class Copies:
    """Keeps the operators' copies while they are current, least recently used out first. Never an end user's."""

    def __init__(self, capacity: int = CACHE_BYTES) -> None:
        self._cache: VersionedCache[tuple[str, str], Copy] = VersionedCache(capacity, lambda copy: len(copy.image))

    async def of(self, audience: Audience, source: SourceTable) -> Copy:
        if audience.end_user or not source.version:
            return await _copy(source)
        # Read before the rows, so that a change during the copy makes it stale.
        version = (tuple(source.columns), await source.version())
        key = (audience.customer.id, source.name)
        copy = self._cache.get(key, version) or await _copy(source)
        self._cache.put(key, version, copy)
        return copy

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


async def _copy(source: SourceTable) -> Copy:
    builder = _CopyBuilder(source)
    async for page in source.pages():
        await asyncio.to_thread(builder.add, page)
    return await asyncio.to_thread(builder.finish)


class _CopyBuilder:
    def __init__(self, source: SourceTable) -> None:
        self._table = identifier(source.name)
        self._grows = source.takes_further_fields
        self._columns: dict[str, SqlColumn] = {}
        """By name in lower case, since SQLite does not tell `Name` from `name`."""
        for column in source.columns:
            self._columns.setdefault(column.name.lower(), column)
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        definitions = ", ".join(f"{identifier(column.name)} {column.type}" for column in self._columns.values())
        self._db.execute(f"CREATE TABLE {self._table} ({definitions})")

    def add(self, records: Sequence[Json]) -> None:
        if self._grows:
            for name in dict.fromkeys(name for record in records for name in record):
                self._admit(name)
        self._db.executemany(
            f"INSERT INTO {self._table} VALUES ({','.join('?' * len(self._columns))})", map(self._row, records)
        )
        self._db.commit()
        [(size,)] = self._db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        within_limit(size)

    def finish(self) -> Copy:
        copy = Copy([self._with_values(column) for column in self._columns.values()], self._db.serialize())
        self._db.close()
        return copy

    def _admit(self, name: str) -> None:
        if name.lower() not in self._columns and name.isprintable() and len(self._columns) < MAX_COLUMNS:
            self._columns[name.lower()] = SqlColumn(name, type="")
            self._db.execute(f"ALTER TABLE {self._table} ADD COLUMN {identifier(name)}")

    def _row(self, record: Mapping[str, object]) -> list[Cell]:
        any_case = {name.lower(): value for name, value in record.items()} if self._grows else {}
        return [cell(record.get(column.name, any_case.get(key))) for key, column in self._columns.items()]

    def _with_values(self, column: SqlColumn) -> SqlColumn:
        if column.values or column.name.endswith(("_id", "_at")):
            return column
        name = identifier(column.name)
        texts = f"{name} FROM {self._table} WHERE typeof({name}) = 'text'"
        values = [value for (value,) in self._db.execute(f"SELECT DISTINCT {texts} LIMIT {FEW_VALUES + 1}")]
        repeats = self._db.execute(f"SELECT {texts} LIMIT 1 OFFSET {len(values)}").fetchone()
        is_enum = repeats and len(values) <= FEW_VALUES and all(len(value) <= 30 for value in values)
        return column._replace(values=tuple(values)) if is_enum else column
