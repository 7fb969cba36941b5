"""Imports a spreadsheet into a collection: all its rows, or none."""

import asyncio
import io
import json
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Annotated, Self
from weakref import WeakValueDictionary

from babel.dates import get_date_format
from babel.numbers import get_decimal_symbol
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, computed_field, model_validator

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
from atende_engine.records.record import Record
from atende_engine.records.records import retrying
from atende_engine.records.schemas import Schema
from atende_engine.records.store import RecordStore
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.tables import Page, Paging, Resource, Table
from atende_engine.tenancy.customers import Customer
from atende_engine.uploads.child import ChildReader

KEYS_SHOWN = 1000

_KEY: TypeAdapter[str] = TypeAdapter(Key)


class NewImport(BaseModel):
    name: CollectionName
    filename: Key
    content: Annotated[bytes, Field(repr=False)] = b""
    key_column: str | None = Field(default=None, max_length=256)
    contact_column: str | None = Field(default=None, max_length=256)
    remove_missing: bool = False
    max_deleted: int | None = Field(default=None, ge=0)
    preview: bool = False
    preview_schema: Json | None = None

    @model_validator(mode="after")
    def _can_tell_what_is_missing(self) -> Self:
        if self.remove_missing and not self.key_column:
            raise ValueError("remove_missing needs a key_column")
        return self


class Import(Resource):
    """The last import of a file into a collection. It holds none of the file's data."""

    collection: str
    collection_id: str | None
    """Ties it to a collection that can be deleted, which a built-in one cannot."""
    filename: str
    checksum: str
    key_column: str | None
    contact_column: str | None
    remove_missing: bool = False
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
    deleted: int = 0
    deleted_keys: list[str] = field(default_factory=list)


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
        rules = Schema(new.preview_schema) if new.preview and new.preview_schema else collection and collection.rules
        target = sheet.Target(
            collection=new.name,
            properties=rules.fields if rules else {},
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
            removable=await self._made_by(last) if last and new.remove_missing else frozenset(),
        )
        if new.preview:
            return _imported(
                0, 0, heading.warnings, await bulk.missing(self._store, customer, collection, rows, options)
            )
        prepared = await bulk.prepare(self._store, customer, collection, rows, options)
        if new.max_deleted is not None and len(prepared.deleted) > new.max_deleted:
            raise Invalid(
                f"it would delete {len(prepared.deleted)} of the records, and {new.max_deleted} were agreed to"
            )
        noting = self._noting(collection, new, last, checksum, prepared.created_ids)
        await self._db.commit(customer.id, *statements, *prepared.statements, *noting)
        warnings = heading.warnings + [each for note in prepared.notes.items() for each in about_rows(*note)]
        if is_outdated and heading.warnings and not prepared.deleted:
            warnings.append("An earlier version imported this file. What it stored and is now left out is not deleted.")
        return _imported(len(prepared.created_ids), prepared.updated, warnings, prepared.deleted)

    async def _made_by(self, file: Import) -> set[str]:
        rows = await self._db.fetch("SELECT record_id FROM imported_records WHERE import_id = ?", file.id)
        return {row["record_id"] for row in rows}

    def _noting(
        self, collection: Collection, new: NewImport, last: Import | None, checksum: str, created_ids: list[str]
    ) -> list[Statement]:
        fields: Json = {"checksum": checksum, "reader_version": sheet.READER_VERSION}
        fields |= new.model_dump(include={"filename", "key_column", "contact_column", "remove_missing"})
        fields |= {"collection": new.name, "collection_id": None if collection.is_built_in else collection.id}
        file = self._table.revised(last, None, **fields) if last else self._table.new(collection.customer_id, fields)
        marks = [(id, file.id) for id in created_ids]
        return [
            self._table.update(file) if last else self._table.insert(file),
            Statement("INSERT INTO imported_records (record_id, import_id) VALUES (?, ?)", marks),
        ]


def _imported(created: int, updated: int, warnings: list[str], deleted: list[Record]) -> Imported:
    keys = [record.external_id or record.id for record in deleted[:KEYS_SHOWN]]
    return Imported(created, updated, warnings, deleted=len(deleted), deleted_keys=keys)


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
