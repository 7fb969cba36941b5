"""Finds records by their values, through indexes that each server builds in memory as it first reads them."""

import sqlite3
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from atende_engine.core.types import Json
from atende_engine.records.collections import Collection
from atende_engine.records.record import Changed, Position, Record
from atende_engine.storage.cache import VersionedCache

CACHE_BYTES = 128 * 2**20

_CONNECTION_BYTES = 128 * 2**10
_START: Position = ("", "")
_END: Position = ("~", "")


class Stored(Protocol):
    async def version(self, collection: Collection) -> str: ...
    async def changed(self, collection: Collection, old: str, new: str) -> Changed | None: ...
    async def page_after(self, collection: Collection, after: Position) -> list[Record]: ...
    async def with_ids(self, collection: Collection, ids: Sequence[str]) -> list[Record]: ...


@dataclass(frozen=True)
class Filter:
    equal: Json
    """The value that each field must have, whatever the case of a text."""
    holding: tuple[str, ...] = ()
    """The fields that must be there, with any value."""

    def accepts(self, record: Record) -> bool:
        flat = record.flat
        is_equal = all(_same(flat.get(field), value) for field, value in self.equal.items())
        return is_equal and all(field in flat for field in self.holding)

    def digest(self, values: Json) -> int:
        """The same for all that it accepts, and seldom for any other."""
        compared = [_hashable(values.get(field)) for field in sorted(self.equal)]
        return hash((*compared, *(field in values for field in self.holding)))


class _Index:
    """A digest of some fields, for each record up to `end`. It holds no value."""

    def __init__(self, version: str) -> None:
        self.version = version
        self.end = _START
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(
            """CREATE TABLE entries (id PRIMARY KEY, created_at, digest) WITHOUT ROWID;
            CREATE INDEX by_digest ON entries (digest, created_at, id); PRAGMA journal_mode = OFF; BEGIN"""
        )

    def size(self) -> int:
        [(size,)] = self._db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return int(size) + _CONNECTION_BYTES

    def add(self, records: Sequence[Record], digest: Callable[[Json], int]) -> None:
        rows = ((each.id, each.created_at, digest(each.flat)) for each in records)
        self._db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def remove(self, ids: Sequence[str]) -> None:
        self._db.executemany("DELETE FROM entries WHERE id = ?", zip(ids))

    def find(self, digest: int, after: Position, limit: int) -> list[Position]:
        query = """SELECT created_at, id FROM entries WHERE digest = ? AND (created_at, id) > (?, ?)
            AND (created_at, id) <= (?, ?) ORDER BY created_at, id LIMIT ?"""
        return self._db.execute(query, (digest, *after, *self.end, limit)).fetchall()


class Lookups:
    """An index only says where to look: each record is read from the database and compared."""

    def __init__(self, stored: Stored) -> None:
        self._stored = stored
        self._cache: VersionedCache[tuple[Hashable, ...], _Index] = VersionedCache(CACHE_BYTES, _Index.size)

    async def oldest(self, collection: Collection, wanted: Filter, limit: int) -> list[Record]:
        key = (collection.customer_id, collection.name, frozenset(wanted.equal), wanted.holding)
        async with self._cache.loading(key):
            index = await self._current(self._cache.take(key), collection, wanted)
            try:
                return await self._search(index, collection, wanted, limit)
            finally:  # A search that ran out of time leaves its work to the next.
                self._cache.put(key, None, index)

    def forget(self, customer_id: str) -> None:
        self._cache.forget(lambda key: key[0] == customer_id)

    async def _current(self, index: _Index | None, collection: Collection, wanted: Filter) -> _Index:
        # Read before the records, so that a change in between is followed next time.
        version = await self._stored.version(collection)
        if not index or not (changed := await self._stored.changed(collection, index.version, version)):
            return _Index(version)
        index.remove(changed.ids)
        index.add(changed.records, wanted.digest)
        index.version = version
        return index

    async def _search(self, index: _Index, collection: Collection, wanted: Filter, limit: int) -> list[Record]:
        digest = wanted.digest(dict.fromkeys(wanted.holding) | wanted.equal)
        found: list[Record] = []
        after = _START
        while len(found) < limit:
            if positions := index.find(digest, after, limit - len(found)):
                after = positions[-1]
                found += filter(wanted.accepts, await self._stored.with_ids(collection, [id for _, id in positions]))
            elif index.end == _END:
                break
            else:
                page = await self._stored.page_after(collection, index.end)
                index.add(page, wanted.digest)
                index.end = page[-1].position if page else _END
        return found


def _same(stored: object, wanted: object) -> bool:
    if isinstance(stored, str) and isinstance(wanted, str):
        return stored.casefold() == wanted.casefold()
    return stored == wanted


def _hashable(value: object) -> Hashable:
    match value:
        case str():
            return value.casefold()
        case list():
            return tuple(map(_hashable, value))
        case dict():
            return frozenset((name, _hashable(each)) for name, each in value.items())
    return value
