"""Imports a spreadsheet into a collection: all its rows, or none."""

import asyncio
import io
import json
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Annotated
from weakref import WeakValueDictionary

from babel.dates import get_date_format
from babel.numbers import get_decimal_symbol
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, computed_field

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json, Key
from atende_engine.records.collections import LEADS, Collection, CollectionName, NewCollection
from atende_engine.records.contacts import KINDS, Kind
from atende_engine.records.importing import bulk, sheet
from atende_engine.records.importing.bulk import Incoming
from atende_engine.records.importing.grid import EXTENSIONS
from atende_engine.records.importing.headers import BUILT_IN
from atende_engine.records.importing.wording import about_rows
from atende_engine.records.records import retrying
from atende_engine.records.store import RecordStore
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.tables import Page, Paging, Resource, Table
from atende_engine.tenancy.customers import Customer
from atende_engine.uploads.child import ChildReader

_KEY: TypeAdapter[str] = TypeAdapter(Key)


class NewImport(BaseModel):
    name: CollectionName
    filename: Key
    content: Annotated[bytes, Field(repr=False)] = b""
    key_column: str | None = Field(default=None, max_length=256)
    contact_column: str | None = Field(default=None, max_length=256)


class Import(Resource):
    """The last import of a file into a collection. It holds none of the file's data."""

    collection: str
    collection_id: str | None
    """Ties it to a collection that can be deleted, which a built-in one cannot."""
    filename: str
    checksum: str
    key_column: str | None
    contact_column: str | None
    reader_version: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outdated(self) -> bool:
        return self.reader_version < sheet.READER_VERSION


@dataclass(frozen=True)
class Imported:
    created: int
    updated: int
    warnings: list[str] = field(default_factory=list)
    outdated: bool = False


class Imports:
    def __init__(self, db: Database, clock: Clock, store: RecordStore) -> None:
        self._db = db
        self._clock = clock
        self._store = store
        self._table = Table(db, clock, "imports", Import, ("collection", "collection_id", "filename"))
        self._child = ChildReader(sheet.__name__, EXTENSIONS)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self, customer: Customer, new: NewImport) -> Imported:
        # Two of a customer's imports at once would each make a lead for the same new contact.
        async with self._turns.setdefault(customer.id, asyncio.Lock()):
            return await retrying(lambda: self._attempt(customer, new))

    async def page(self, customer_id: str, paging: Paging) -> Page[Import]:
        return await self._table.page(customer_id, paging)

    async def _attempt(self, customer: Customer, new: NewImport) -> Imported:
        collection = (await self._store.collections.all(customer)).get(new.name)
        locale = customer.locale.replace("-", "_")
        target = sheet.Target(
            collection=new.name,
            properties=collection.rules.fields if collection else {},
            key_column=new.key_column,
            contact_column=new.contact_column,
            month_first=get_date_format("short", locale).pattern.startswith("M"),
            decimal_mark=get_decimal_symbol(locale),
            time_zone=customer.time_zone,
            this_year=self._clock().year,
        )
        lines = await self._child.read(new.filename, new.content, target.model_dump_json())
        heading, rows = await asyncio.to_thread(_incoming, lines)
        statements = []
        # A schema that exists is never widened: a field that it declares may be open to end users.
        if not collection:
            schema = {"type": "object", "properties": heading.properties}
            made = NewCollection(name=new.name, json_schema=schema)
            collection, insert = await self._store.collections.adding(customer, made)
            statements.append(insert)
        last = await self._table.find(customer.id, collection=new.name, filename=new.filename)
        checksum = (await asyncio.to_thread(sha256, new.content)).hexdigest()
        is_outdated = bool(last and last.outdated)
        is_same = last and (last.checksum, last.key_column) == (checksum, new.key_column)
        options = bulk.Options(
            by_contact=bool(heading.contact_field),
            contact_kind=_contact_kind(heading.contact_field),
            # All its rows went in before, so a key that is not found was deleted since, or was read another way.
            only_updates=bool(is_outdated and is_same and new.key_column),
        )
        prepared = await bulk.prepare(self._store, customer, collection, rows, options)
        await self._db.commit(*statements, *prepared.statements, self._noting(collection, new, last, checksum))
        warnings = heading.warnings + [each for note in prepared.notes.items() for each in about_rows(*note)]
        if is_outdated and heading.warnings:
            warnings.append("An earlier version imported this file. What it stored and is now left out is not deleted.")
        return Imported(prepared.created, prepared.updated, warnings)

    def _noting(self, collection: Collection, new: NewImport, last: Import | None, checksum: str) -> Statement:
        fields: Json = {"checksum": checksum, "reader_version": sheet.READER_VERSION}
        fields |= {"key_column": new.key_column, "contact_column": new.contact_column}
        if last:
            return self._table.update(self._table.revised(last, None, **fields))
        fields |= {"collection": new.name, "collection_id": None if collection.is_built_in else collection.id}
        return self._table.insert(self._table.new(collection.customer_id, fields | {"filename": new.filename}))


def _incoming(answer: bytes) -> tuple[sheet.Heading, list[Incoming]]:
    """Line by line, since one long call into the JSON parser would hold up the event loop."""
    lines = io.BytesIO(answer)
    heading = sheet.Heading.model_validate_json(next(lines))
    rows = []
    for number, data in map(json.loads, lines):
        try:
            written = data.get(heading.key_field)
            key = _KEY.validate_python("" if written is None else str(written)) if heading.key_field else None
        except ValidationError as error:
            raise Invalid.from_validation(error, f"row {number}: the key column {heading.key_field}") from None
        contact = data.get(heading.contact_field)
        rows.append(
            Incoming(number, data, key, None if contact is None else str(contact), heading.bare_keys.get(number))
        )
    return heading, rows


def _contact_kind(field: str | None) -> Kind | None:
    """Eleven digits may be a phone or a CPF, so the heading is asked."""
    return next((kind for kind in KINDS if field and kind in (field, BUILT_IN[LEADS].get(field))), None)
