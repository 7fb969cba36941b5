"""Imports a spreadsheet into a collection, once all its rows have been checked."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Annotated, Self

from babel.dates import get_date_format
from babel.numbers import get_decimal_symbol
from pydantic import BaseModel, Field, computed_field, model_validator

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Invalid, Unavailable
from atende_engine.core.types import Json, Key
from atende_engine.records.collections import LEADS, Collection, CollectionName, NewCollection
from atende_engine.records.contacts import KINDS, Kind
from atende_engine.records.importing import bulk, sheet
from atende_engine.records.importing.grid import EXTENSIONS
from atende_engine.records.importing.headers import BUILT_IN
from atende_engine.records.importing.pending import PendingImport, PendingImports
from atende_engine.records.importing.planning import Planner, Request, Summary
from atende_engine.records.importing.wording import about_rows
from atende_engine.records.schemas import Schema
from atende_engine.records.store import RecordStore
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.leases import Fence
from atende_engine.storage.tables import Page, Paging, Resource, Table
from atende_engine.tenancy.customers import Customer, Customers
from atende_engine.uploads.child import ChildReader

_LEFT_OUT = "Not imported, since somebody changed the same data during the import; import the file again"


class NewImport(BaseModel):
    name: CollectionName
    filename: Key
    content: Annotated[bytes, Field(repr=False)] = b""
    key_column: str | None = Field(default=None, max_length=256)
    contact_column: str | None = Field(default=None, max_length=256)
    remove_missing: bool = False
    max_deleted: int | None = Field(default=None, ge=0)
    keep_ids: list[str] = Field(default_factory=list)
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
    shared_ids: list[str] = field(default_factory=list)


class Imports:
    def __init__(self, db: Database, clock: Clock, store: RecordStore, jobs: Jobs) -> None:
        self._db = db
        self._clock = clock
        self._store = store
        self._table = Table(db, clock, "imports", Import, ("collection", "collection_id", "filename"))
        self._child = ChildReader(sheet.__name__, EXTENSIONS)
        self._planner = Planner(db)
        self.pending = PendingImports(db, store, jobs, Customers(db, clock))

    async def run(self, customer: Customer, new: NewImport) -> Imported:
        """If it is cancelled once the import has begun, a job finishes it."""
        # Two of a customer's imports at once would each make a lead for the same new contact.
        async with self.pending.turn(customer) as fence:
            summary = await self._begin(customer, new, fence)
            try:
                left_out = await self.pending.finish(customer, fence)
            except Unavailable as error:
                raise Unavailable(f"the import has begun and will finish by itself ({error.message})") from error
        return Imported(
            created=summary.created - left_out.created,
            updated=summary.updated - left_out.updated,
            warnings=summary.warnings + about_rows(_LEFT_OUT, left_out.rows, most=len(left_out.rows)),
            deleted=summary.deleted - left_out.deleted,
            deleted_keys=summary.deleted_keys,
            shared_ids=summary.shared_ids,
        )

    async def page(self, customer_id: str, paging: Paging) -> Page[Import]:
        return await self._table.page(customer_id, paging)

    async def _begin(self, customer: Customer, new: NewImport, fence: Fence) -> Summary:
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
        heading = sheet.Heading.model_validate_json(lines[: lines.index(b"\n")])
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
        request = Request(
            collection=collection,
            locale=customer.locale,
            time_zone=customer.time_zone,
            now=self._store.now,
            key_field=heading.key_field,
            contact_field=heading.contact_field,
            options=options,
            import_id=last.id if last else None,
            removes_missing=new.remove_missing,
            keep_ids=new.keep_ids,
            is_preview=new.preview,
        )
        async with aclosing(self._planner.plan(request, lines)) as answers:
            summary = Summary.read(await anext(answers))
            summary.warnings[:0] = heading.warnings
            if new.preview:
                return summary
            if new.max_deleted is not None and summary.deleted > new.max_deleted:
                raise Invalid(f"it would delete {summary.deleted} of the records, and {new.max_deleted} were agreed to")
            has_writes = await self.pending.store(customer, fence, answers)
        file, noting = self._noting(collection, new, last, checksum)
        if has_writes:
            pending = PendingImport(
                import_id=file.id,
                collection=collection.name,
                collection_created_at=collection.created_at,
                collection_revision=collection.revision,
                changed=summary.changed,
            )
            statements.append(self.pending.beginning(customer, pending))
        await self._db.commit(customer.id, *fence(), *statements, noting)
        if is_outdated and heading.warnings and not summary.deleted:
            summary.warnings.append(
                "An earlier version imported this file. What it stored and is now left out is not deleted."
            )
        return summary

    def _noting(
        self, collection: Collection, new: NewImport, last: Import | None, checksum: str
    ) -> tuple[Import, Statement]:
        fields: Json = {"checksum": checksum, "reader_version": sheet.READER_VERSION}
        fields |= new.model_dump(include={"filename", "key_column", "contact_column", "remove_missing"})
        fields |= {"collection": new.name, "collection_id": None if collection.is_built_in else collection.id}
        file = self._table.revised(last, None, **fields) if last else self._table.new(collection.customer_id, fields)
        return file, self._table.update(file) if last else self._table.insert(file)


def _contact_kind(field: str | None) -> Kind | None:
    """Eleven digits may be a phone or a CPF, so the heading is asked."""
    return next((kind for kind in KINDS if field and kind in (field, BUILT_IN[LEADS].get(field))), None)
