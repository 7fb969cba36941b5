"""Sets of fields whose values only one record may have."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from atende_engine.records.clashes import AlreadyExists, raced
from atende_engine.records.collections import LEADS, Collection
from atende_engine.records.contacts import Kind, contact
from atende_engine.records.importing.headers import BUILT_IN
from atende_engine.records.record import Record
from atende_engine.records.values import digest
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.inserts import inserting

_ASKED_AT_ONCE = 500
_PUNCTUATED: tuple[Kind, ...] = ("phone", "legal_id")


class UniqueValue(NamedTuple):
    digest: str
    fields: Sequence[str]
    record_id: str


def values_of(collection: Collection, record: Record, locale: str) -> list[UniqueValue]:
    """As in SQL, a set with a missing value clashes with nothing."""
    data = {name: _respelled(name, record.data.get(name), locale) for names in collection.unique for name in names}
    sets = {key: names for names in collection.unique if (key := digest(collection, names, data))}
    return [UniqueValue(key, names, record.id) for key, names in sets.items()]


async def holders(db: Database, collection: Collection, values: Sequence[UniqueValue]) -> dict[str, str]:
    """The id of the stored record that has each, by its digest."""
    found: dict[str, str] = {}
    for start in range(0, len(values), _ASKED_AT_ONCE):
        digests = [each.digest for each in values[start : start + _ASKED_AT_ONCE]]
        query = f"""SELECT digest, record_id FROM unique_values
            WHERE customer_id = ? AND collection = ? AND digest IN ({", ".join("?" * len(digests))})"""
        rows = await db.fetch(query, collection.customer_id, collection.name, *digests)
        found.update((row["digest"], row["record_id"]) for row in rows)
    return found


def clashes(values: Sequence[UniqueValue], stored: Mapping[str, str]) -> Iterator[AlreadyExists]:
    first = dict(stored)
    for value in values:
        if (holder := first.setdefault(value.digest, value.record_id)) != value.record_id:
            yield _taken(value, holder)


def holding(collection: Collection, values: Sequence[UniqueValue], *, of_one_record: bool) -> list[Statement]:
    """Among many records the database cannot tell which one lost a race, so the caller is to check again."""
    into = "unique_values (customer_id, collection, digest, record_id)"
    rows = [(collection.customer_id, collection.name, each.digest, each.record_id) for each in values]
    if of_one_record:
        return [each for row, value in zip(rows, values, strict=True) for each in inserting(into, [row], _taken(value))]
    return inserting(into, rows, raced())


def _respelled(name: str, value: object, locale: str) -> object:
    """Only its name tells that a field holds a phone or a legal id. A "documento" may as well be an invoice."""
    parts = {name, *re.findall("[A-Z]?[a-z]+|[A-Z]+", name)}
    meant = {BUILT_IN[LEADS].get(each, each) for each in {part.lower() for part in parts} - {"documento"}}
    found = (contact(kind, value, locale) for kind in _PUNCTUATED if kind in meant and isinstance(value, str | int))
    return next((each.value for each in found if each), value)


def _taken(value: UniqueValue, holder: str | None = None) -> AlreadyExists:
    return AlreadyExists(f"another record has the same {' and '.join(value.fields)}", value.record_id, holder)
