"""The operator's management of records, and the changes to a collection that touch them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal, TypeVar
from weakref import WeakValueDictionary

import stamina
from pydantic import BaseModel, Field

from atende_engine.core.errors import Conflict, Invalid, NotFound
from atende_engine.core.types import Json, Key
from atende_engine.records.collections import LEADS, Collection, CollectionChange
from atende_engine.records.constraints import Claims
from atende_engine.records.record import Record
from atende_engine.records.store import RecordStore
from atende_engine.records.visible import VisibleCollection
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.tables import Page, Paging, Revision
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.deletions import Deletions

ATTEMPTS = 5

T = TypeVar("T")


class NewRecord(BaseModel):
    data: Json
    lead_id: Key | Literal[""] | None = None
    lead_external_id: Key | None = None
    external_id: Key | None = None


class RecordChange(NewRecord, Revision):
    """An owner or an `external_id` that it leaves out stays. An empty `lead_id` takes the owner away."""


class RecordFilter(BaseModel):
    lead_id: str | None = Field(default=None, min_length=1)
    external_id: str | None = Field(default=None, min_length=1)


class ManagedRecord(Record):
    vouched_contacts: list[dict[str, str]]
    """The `kind` and `value` of each contact that identifies a lead, whatever its fields say."""


class Records:
    def __init__(self, db: Database, store: RecordStore) -> None:
        self._db = db
        self._store = store
        self._upserts: WeakValueDictionary[tuple[str, ...], asyncio.Lock] = WeakValueDictionary()
        self.collections = store.collections

    async def create(self, customer: Customer, name: str, new: NewRecord) -> ManagedRecord:
        """Add a record, or replace the one that has its `external_id`."""

        async def attempt() -> ManagedRecord:
            collection = await self.collections.get(customer, name)
            before = await self._store.find(collection, external_id=new.external_id) if new.external_id else None
            return await self._save(customer, collection, before, new, None)

        if not new.external_id:
            return await retrying(attempt)
        # Upserts of one record take turns: only one of a crowd would win each attempt.
        async with self._upserts.setdefault((customer.id, name, new.external_id), asyncio.Lock()):
            return await retrying(attempt)

    async def get(self, customer: Customer, name: str, id: str) -> ManagedRecord:
        if record := await self._store.find(await self.collections.get(customer, name), id=id):
            return (await self._managed(record))[0]
        raise NotFound("no such record")

    async def page(self, customer: Customer, name: str, paging: Paging, only: RecordFilter) -> Page[ManagedRecord]:
        await self.collections.get(customer, name)
        columns = only.model_dump(exclude_none=True)
        page = await self._store.table.page(customer.id, paging, collection=name, **columns)
        return Page(data=await self._managed(*page.data), next_page_token=page.next_page_token)

    async def replace(self, customer: Customer, name: str, id: str, change: RecordChange) -> ManagedRecord:
        before = await self.get(customer, name, id)
        if change.expected_revision != before.revision:
            raise Conflict("the record has changed since that revision; read it again")
        return await self._save(customer, await self.collections.get(customer, name), before, change, before.lead_id)

    async def delete(self, customer: Customer, name: str, id: str) -> None:
        async def attempt() -> None:
            collection, record = await self.collections.get(customer, name), await self.get(customer, name, id)
            await self._db.commit(customer.id, *await self._store.deleting(customer, collection, record))

        await retrying(attempt)

    async def change_collection(self, customer: Customer, name: str, change: CollectionChange) -> Collection:
        """No record is rewritten, so a schema or a constraint that a stored record does not fit is refused."""
        current = await self.collections.get(customer, name)
        collection, update = self.collections.changing(current, change)
        statements = [update, *(self._store.indexer.following(current, collection) if self._store.indexer else ())]

        async def attempt() -> None:
            version = await self._store.version(current)
            following = await self._following(customer, current, collection)
            await self._db.commit(customer.id, *statements, self._store.unchanged_since(current, version), *following)

        is_about_records = any(part(collection) != part(current) for part in (_constraints, _reminders))
        await (retrying(attempt) if is_about_records else self._db.commit(customer.id, *statements))
        return collection

    async def is_indexing(self, collection: Collection) -> bool:
        """Whether some of a catalogue's records are still found by their words alone."""
        return await self._store.indexer.is_unfinished(collection) if self._store.indexer else False

    async def delete_collection(self, customer: Customer, name: str) -> None:
        """Delete it with its records."""
        collection = await self.collections.get(customer, name)
        await self._db.commit(
            customer.id,
            *await self._store.announcing(collection, "deleted"),
            self.collections.deleting(collection),
        )
        await Deletions(self._db).finish_collection(customer.id, name)

    async def _following(self, customer: Customer, before: Collection, after: Collection) -> list[Statement]:
        """Check the stored records against new settings, and bring what they hold and their reminders into line."""
        claims = Claims(after, customer.locale) if _constraints(after) != _constraints(before) else None
        old_claims = Claims(before, customer.locale)
        reminding = self._store.reminding if _reminders(after) != _reminders(before) else None
        reminders: list[Statement] = []
        async for page in self._store.scan(before):
            changes = [(None, record) for record in page]
            if claims:
                await asyncio.to_thread(_check_fit, after, page)
                await asyncio.to_thread(claims.add, changes)
                await asyncio.to_thread(old_claims.add, changes)
            if reminding:
                reminders += await reminding(customer, after, changes)
        return (await asyncio.to_thread(claims.replacing, old_claims) if claims else []) + reminders

    async def _save(
        self, customer: Customer, collection: Collection, before: Record | None, new: NewRecord, owner: str | None
    ) -> ManagedRecord:
        named = {"id": new.lead_id} if new.lead_id else {"external_id": new.lead_external_id}
        if any(named.values()):
            if not (lead := await self._store.table.find(customer.id, collection=LEADS, **named)):
                raise Invalid(f"{'lead_id' if new.lead_id else 'lead_external_id'}: there is no such lead")
            owner = lead.id
        elif new.lead_id == "":
            owner = None
        external_id = new.external_id or (before.external_id if before else None)
        data = VisibleCollection(collection, is_narrowed=False).coerced(new.data)
        record = self._store.draft(customer, collection, before, data, owner, external_id)
        await self._db.commit(
            customer.id, *await self._store.saving(customer, collection, before, record, vouched=True)
        )
        return (await self._managed(record))[0]

    async def _managed(self, *records: Record) -> list[ManagedRecord]:
        contacts = await self._store.identity.contacts_of(*(each.id for each in records if each.collection == LEADS))
        return [
            ManagedRecord(**dict(record), vouched_contacts=[each._asdict() for each in contacts.get(record.id, ())])
            for record in records
        ]


async def retrying(attempt: Callable[[], Awaitable[T]]) -> T:
    """Read, decide and commit again when somebody else changed the data in between."""
    async for each in stamina.retry_context(_is_race, ATTEMPTS, timeout=None, wait_max=0):
        with each:
            result = await attempt()
    return result


def _is_race(error: BaseException) -> bool:
    return isinstance(error, Conflict) and error.code == Conflict.code


def _reminders(collection: Collection) -> object:
    """Access decides whether an owner may see them."""
    return collection.reminders and (collection.reminders, collection.end_user_access)


def _constraints(collection: Collection) -> object:
    return collection.json_schema, collection.unique, collection.booking


def _check_fit(collection: Collection, records: list[Record]) -> None:
    for record in records:
        try:
            collection.rules.check(record.data)
        except Invalid as error:
            raise Invalid(f"schema: the record {record.id} would not fit ({error.message}); change it first") from None
