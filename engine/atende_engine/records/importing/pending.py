"""Imports that have been checked: stored, and then applied in small commits that go on after a crash."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import structlog
from pydantic import BaseModel

from atende_engine.core.errors import Conflict, Invalid, NotFound, TooLarge
from atende_engine.records.collections import LEADS, Collection
from atende_engine.records.contacts import Contact
from atende_engine.records.identity import adding, vouching
from atende_engine.records.importing.writes import Batch, Write
from atende_engine.records.record import Change, Record
from atende_engine.records.records import retrying
from atende_engine.records.store import RecordStore
from atende_engine.storage.database import Database, Statement, places, sql
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.storage.leases import Fence, LeaseLost
from atende_engine.tenancy.customers import Customer, Customers

JOB = "finish_import"
AT_ONCE = 8

_BATCH = "import_batches WHERE customer_id = ? AND number = ?"
# An erasure or the collection's deletion may have taken the import's entry.
_MARK = "INSERT INTO imported_records (record_id, import_id) SELECT ?, id FROM imports WHERE id = ?"

T = TypeVar("T")

log = structlog.get_logger()


class PendingImport(BaseModel):
    import_id: str
    collection: str
    collection_created_at: str
    """Tells it from a later collection of the same name."""
    collection_revision: str
    """That which the rows were checked against."""
    changed: list[str]
    """The names of the collections that it writes to."""


@dataclass
class LeftOut:
    """The writes that conflicted with something written meanwhile."""

    rows: list[int] = field(default_factory=list)
    created: int = 0
    updated: int = 0
    deleted: int = 0

    def add(self, writes: Sequence[Write], *, is_of_owners: bool) -> None:
        for write in () if is_of_owners else writes:  # The rows that lack their owner are left out in their turn.
            self.rows += [write.row] if write.row else []
            self.created += bool(write.record and not write.replaced)
            self.updated += bool(write.replaced)
            self.deleted += not write.record


class PendingImports:
    def __init__(self, db: Database, store: RecordStore, jobs: Jobs, customers: Customers) -> None:
        self._db = db
        self._store = store
        self._jobs = jobs
        self._customers = customers
        jobs.handle(JOB, self._resume, at_once=AT_ONCE)

    @asynccontextmanager
    async def turn(self, customer: Customer) -> AsyncIterator[Fence]:
        """When the block starts, the customer has no rows that wait. Nobody else stores any until it ends."""
        async with self._jobs.leases.queue_for(customer.id, f"import:{customer.id}") as fence:
            await self.finish(customer, fence)
            yield fence

    async def store(self, customer: Customer, fence: Fence, batches: AsyncIterator[str]) -> bool:
        """Whether there were any. They are dropped unless `beginning` is committed in the same turn."""
        number = 0
        async for batch in batches:
            number += 1
            insert = "INSERT INTO import_batches (customer_id, number, body) VALUES (?, ?, ?)"
            storing = sql(insert, customer.id, number, batch).or_raise(NotFound("the customer has been deleted"))
            job = [self._jobs.wake(JOB, customer.id, customer.id)] if number == 1 else []
            await self._db.commit(customer.id, *fence(), storing, *job)
        return number > 0

    def beginning(self, customer: Customer, pending: PendingImport) -> Statement:
        insert = "INSERT INTO pending_imports (customer_id, body) VALUES (?, ?)"
        return sql(insert, customer.id, pending.model_dump_json())

    async def finish(self, customer: Customer, fence: Fence) -> LeftOut:
        """Apply the batches of an import that has begun, or drop those of one that has not."""
        left_out = LeftOut()
        # A commit whose caller was cancelled may still be on its way. This one comes after it.
        await self._db.commit(
            customer.id, *fence(), sql("UPDATE pending_imports SET body = body WHERE customer_id = ?", customer.id)
        )
        begun = await self._db.fetch("SELECT body FROM pending_imports WHERE customer_id = ?", customer.id)
        pending = PendingImport.model_validate_json(begun[0]["body"]) if begun else None
        query = "SELECT number, body FROM import_batches WHERE customer_id = ? AND number > ? ORDER BY number LIMIT 1"
        number = 0
        while rows := await self._db.fetch(query, customer.id, number):
            number = rows[0]["number"]
            if pending:
                await self._apply(
                    customer, fence, pending, number, Batch.model_validate_json(rows[0]["body"]), left_out
                )
            else:
                await self._db.commit(customer.id, *fence(), sql(f"DELETE FROM {_BATCH}", customer.id, number))
        if pending:
            await retrying(partial(self._end, customer, fence, pending))
        return left_out

    async def _resume(self, job: Job) -> None:
        async with self.turn(await self._customers.get(job.customer_id)):
            pass

    async def _apply(
        self, customer: Customer, fence: Fence, pending: PendingImport, number: int, batch: Batch, left_out: LeftOut
    ) -> None:
        """In one commit, unless that is refused. Then in halves, down to the group that is to blame."""

        def leaving(rest: list[list[Write]]) -> list[Statement]:
            body = batch.model_copy(update={"groups": rest}).model_dump_json()
            update = sql("UPDATE import_batches SET body = ? WHERE customer_id = ? AND number = ?", body, *key)
            return [*fence(), (update if rest else sql(f"DELETE FROM {_BATCH}", *key)).or_raise(LeaseLost())]

        async def commit(writes: list[Write], rest: list[list[Write]]) -> None:
            await self._db.commit(customer.id, *await self._writing(customer, pending, batch, writes), *leaving(rest))

        key, groups, size = (customer.id, number), batch.groups, len(batch.groups)
        while groups:
            size = min(size, len(groups))
            writes, rest = [write for group in groups[:size] for write in group], groups[size:]
            try:
                await (commit(writes, rest) if size > 1 else retrying(partial(commit, writes, rest)))
            except (Conflict, Invalid, TooLarge, NotFound) as refusal:
                if isinstance(refusal, NotFound):  # The collection has been deleted.
                    writes, rest = [write for group in groups for write in group], []
                elif size > 1:
                    size //= 2
                    continue
                await self._db.commit(customer.id, *leaving(rest))
                left_out.add(writes, is_of_owners=batch.is_of_owners)
                rows = [write.row for write in writes]
                log.warning("import.left_out", customer_id=customer.id, import_id=pending.import_id, rows=rows)
            else:
                size *= 2
            groups = rest

    async def _writing(
        self, customer: Customer, pending: PendingImport, batch: Batch, writes: Sequence[Write]
    ) -> list[Statement]:
        collection = await self._store.collections.get(customer, pending.collection)
        if collection.created_at != pending.collection_created_at:
            raise NotFound("the collection has been deleted")
        is_checked = batch.is_of_owners or collection.revision == pending.collection_revision
        if batch.is_of_owners:
            collection = await self._store.collections.get(customer, LEADS)
        await self._refuse_held(customer, writes)
        ids = [write.id for write in writes if write.replaced or not write.record]
        stored = {each.id: each for each in await self._store.with_ids(collection, ids)}
        changes: list[Change] = []
        contacts = []
        for write in writes:
            before = stored.get(write.id)
            after = self._merged(customer, collection, write, before, is_checked=is_checked)
            contacts += [(after, each) for each in _contacts_to_give(write, after)] if after else []
            if (before and before.content) != (after and after.content):
                changes.append((before, after))
        statements = await self._store.changing(customer, collection, changes)
        if collection.name == LEADS:
            statements += vouching([(old, new) for old, new in changes if old and new], customer.locale)
        if not batch.is_of_owners and (
            made := [(new.id, pending.import_id) for old, new in changes if new and not old]
        ):
            statements.append(Statement(_MARK, made))
        return [*statements, *adding(contacts), *self._store.noting_some(collection, [write.id for write in writes])]

    def _merged(
        self, customer: Customer, collection: Collection, write: Write, current: Record | None, *, is_checked: bool
    ) -> Record | None:
        """The row's changes laid over the record as it is now. It raises if somebody has changed the same thing."""
        if not write.record:
            return None
        planned, was = Record.model_validate_json(write.record), write.replaced
        if not was:
            if not is_checked:
                collection.rules.check(planned.data)
            return planned
        if not current:
            raise Invalid("the record has been deleted")
        if is_checked and int(current.revision) + 1 == int(planned.revision):
            return planned
        data = {name: _either(old, planned.data.get(name), current.data.get(name)) for name, old in was.data.items()}
        lead_id = _either(was.lead_id, planned.lead_id, current.lead_id)
        external_id = _either(was.external_id, planned.external_id, current.external_id)
        return self._store.draft(customer, collection, current, current.data | data, lead_id, external_id)

    async def _refuse_held(self, customer: Customer, writes: Sequence[Write]) -> None:
        """Or the person who has been given a lead meanwhile would get a second one."""
        unheld = [each for write in writes for each in write.unheld]
        for kind in {each.kind for each in unheld}:
            values = [each.value for each in unheld if each.kind == kind]
            query = f"SELECT 1 FROM lead_contacts WHERE customer_id = ? AND kind = ? AND value IN ({places(values)})"
            if await self._db.fetch(query, customer.id, kind, *values):
                raise Invalid("a lead has that contact")

    async def _end(self, customer: Customer, fence: Fence, pending: PendingImport) -> None:
        collections = await self._store.collections.all(customer)
        changed = [collections[name] for name in pending.changed if name in collections]
        announcing = [each for collection in changed for each in await self._store.announcing_import(collection)]
        ending = sql("DELETE FROM pending_imports WHERE customer_id = ?", customer.id)
        await self._db.commit(customer.id, *fence(), ending, *announcing)


def _contacts_to_give(write: Write, merged: Record) -> Sequence[Contact]:
    """Not one that somebody has replaced meanwhile, or whoever has it now would pass for the lead."""
    if not (write.replaced and write.record and write.contacts):
        return write.contacts
    planned = Record.model_validate_json(write.record)
    return [each for each in write.contacts if planned.data.get(each.kind) == merged.data.get(each.kind)]


def _either(was: T, ours: T, theirs: T) -> T:
    if was not in (ours, theirs) and ours != theirs:
        raise Invalid("somebody else has changed it too")
    return theirs if ours == was else ours
