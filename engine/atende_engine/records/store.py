"""Reading stored records, and the statements that change them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Sequence
from typing import Literal, NamedTuple
from uuid import uuid4

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict
from atende_engine.core.types import Json
from atende_engine.records import change_log
from atende_engine.records.catalogues.indexing import CatalogueIndexer
from atende_engine.records.clashes import RecordRefused, raced
from atende_engine.records.collections import LEADS, TICKETS, Collection, Collections
from atende_engine.records.constraints import Constraints
from atende_engine.records.identity import Identity, vouching
from atende_engine.records.lookups import Lookups
from atende_engine.records.record import Change, Changed, Position, Record, drafted
from atende_engine.records.values import with_offsets
from atende_engine.storage.database import Database, Statement, Value, places, sql
from atende_engine.storage.tables import Table
from atende_engine.tenancy.customers import Customer

SCAN_PAGE = 500

Operation = Literal["created", "updated", "deleted", "imported"]


class RecordChanged(NamedTuple):
    customer_id: str
    collection: str
    operation: Operation
    record_id: str | None
    """None for an import, or for a collection that is deleted whole."""


OnChange = Callable[[RecordChanged], Awaitable[Sequence[Statement]]]
"""Gives further statements to commit with a change."""

Reminding = Callable[[Customer, Collection, Sequence[Change]], Awaitable[Sequence[Statement]]]
"""Gives the statements, run after the records are written, that make their reminders agree with them.

When a collection's `reminders` change, even to none, it is given every stored record as if that were new.
"""

_INSERT = """INSERT INTO records
    (lead_id, external_id, protocol, body, id, customer_id, collection, created_at, revision)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1)"""
# One stale row among many must undo them all: it gets a null revision, which the table refuses.
_UPDATE = """UPDATE records SET lead_id = ?, external_id = ?, protocol = ?, body = ?,
    revision = CASE WHEN revision = ? THEN revision + 1 END WHERE id = ?"""
_CHECK_REVISION = "UPDATE records SET revision = CASE WHEN revision = ? THEN revision END WHERE id = ?"
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZÁÀÂÃÇÉÊÍÑÓÔÕÚÜº"
_SET_VERSION = "ON CONFLICT (customer_id, collection) DO UPDATE SET version = excluded.version"


class RecordStore:
    """It checks no permission: an action reaches it only through a `RecordsView`."""

    def __init__(
        self,
        db: Database,
        clock: Clock,
        on_change: OnChange | None = None,
        indexer: CatalogueIndexer | None = None,
        reminding: Reminding | None = None,
    ) -> None:
        self._db = db
        self._clock = clock
        self._on_change = on_change
        self.indexer = indexer
        self.reminding = reminding
        self.constraints = Constraints(db, clock)
        self.collections = Collections(db, clock)
        self.identity = Identity(db)
        self.lookups = Lookups(self)
        self.table = Table(db, clock, "records", Record)

    @property
    def now(self) -> str:
        return timestamp(self._clock())

    async def find(self, collection: Collection, **columns: Value) -> Record | None:
        return await self.table.find(collection.customer_id, collection=collection.name, **columns)

    async def only_ticket_with(self, tickets: Collection, digits: str, lead_id: str | None) -> Record | None:
        """The one, among all or among a lead's, whose protocol is these digits with only letters around them."""
        # Either condition lets the search keep to an index: the owner's, or that of the protocols.
        among, owner = ("lead_id = ?", [lead_id]) if lead_id else ("protocol IS NOT NULL", [])
        query = f"""SELECT body FROM records WHERE customer_id = ? AND collection = ? AND {among}
            AND rtrim(ltrim(protocol, '{_LETTERS}'), '{_LETTERS}') = ? LIMIT 2"""
        rows = await self._db.fetch(query, tickets.customer_id, tickets.name, *owner, digits)
        return Record.model_validate_json(rows[0]["body"]) if len(rows) == 1 else None

    async def scan(self, collection: Collection, lead_id: str | None = None) -> AsyncIterator[list[Record]]:
        """Its records, or those of one lead, oldest first, in pages small enough to handle on the event loop."""
        after = ("", "")
        while page := await self.page_after(collection, after, lead_id):
            after = page[-1].position
            yield page
            if len(page) < SCAN_PAGE:
                return

    async def page_after(self, collection: Collection, after: Position, lead_id: str | None = None) -> list[Record]:
        owned, owner = ("AND lead_id = ?", [lead_id]) if lead_id else ("", [])
        query = f"""SELECT body FROM records WHERE customer_id = ? AND collection = ? {owned}
            AND (created_at, id) > (?, ?) ORDER BY created_at, id LIMIT {SCAN_PAGE}"""
        rows = await self._db.fetch(query, collection.customer_id, collection.name, *owner, *after)
        return [Record.model_validate_json(row["body"]) for row in rows]

    async def with_ids(self, collection: Collection, ids: Sequence[str]) -> list[Record]:
        """Those that it has, oldest first."""
        records: list[Record] = []
        for start in range(0, len(ids), SCAN_PAGE):
            some = ids[start : start + SCAN_PAGE]
            # With the collection in the query, SQLite would walk through all of it.
            rows = await self._db.fetch(f"SELECT body FROM records WHERE id IN ({places(some)})", *some)
            records += (Record.model_validate_json(row["body"]) for row in rows)
        key = (collection.customer_id, collection.name)
        return sorted(
            (each for each in records if (each.customer_id, each.collection) == key), key=lambda r: r.position
        )

    async def changed(self, collection: Collection, old: str, new: str) -> Changed | None:
        """What changed from one `version` to another. None if that is not known, so that all must be read again."""
        if old == new:
            return Changed([], [])
        (settings, _, first), (new_settings, _, last) = old.rpartition(" "), new.rpartition(" ")
        ids = await change_log.changed_between(self._db, collection, first, last) if settings == new_settings else None
        return Changed([*ids], await self.with_ids(collection, [*ids])) if ids else None

    async def version(self, collection: Collection) -> str:
        """It changes with every change to the collection or its records, and never comes back."""
        query = "SELECT version FROM collection_versions WHERE customer_id = ? AND collection = ?"
        rows = await self._db.fetch(query, collection.customer_id, collection.name)
        return f"{collection.created_at} {collection.revision} {rows[0]['version'] if rows else ''}"

    def unchanged_since(self, collection: Collection, version: str) -> Statement:
        """Guards a commit that relies on every record that was there at `version`."""
        return sql(
            f"""INSERT INTO collection_versions (customer_id, collection, version) VALUES (?, ?, ?)
            {_SET_VERSION} WHERE collection_versions.version = ?""",
            *(collection.customer_id, collection.name, uuid4().hex, version.rpartition(" ")[2]),
        ).or_raise(Conflict("its records changed meanwhile; try again"))

    def draft(
        self,
        customer: Customer,
        collection: Collection,
        before: Record | None,
        data: Json,
        lead_id: str | None,
        external_id: str | None,
    ) -> Record:
        data = with_offsets(collection, data, customer.time_zone)
        return drafted(
            collection, before, data, id=str(uuid4()), now=self.now, lead_id=lead_id, external_id=external_id
        )

    async def changing(
        self, customer: Customer, collection: Collection, changes: Sequence[Change], *, by_end_user: bool = False
    ) -> list[Statement]:
        """Write or delete the records, with their unique values, bookings and reminders. Commit it with `announcing`.

        Raises `RecordRefused` for one that breaks a constraint. A deleted lead's records stay, with no owner.
        """
        holding = await self.constraints.holding(customer, collection, changes, by_end_user=by_end_user)
        statements: list[Statement] = []
        for before, after in changes if collection.name == LEADS else ():
            statements += await self._disowning(customer, before) if before and not after else []
        statements += await asyncio.to_thread(_writing, changes) if len(changes) > 1 else _writing(changes)
        reminding = self.reminding if collection.reminders else None
        return [*statements, *holding, *(await reminding(customer, collection, changes) if reminding else ())]

    async def saving(
        self,
        customer: Customer,
        collection: Collection,
        before: Record | None,
        after: Record,
        *,
        vouched: bool,
        named: Container[str] = (),
        by_end_user: bool = False,
    ) -> list[Statement]:
        """`vouched` says that the contacts in a lead's fields are the operator's word; see `vouching` for `named`."""
        if collection.name == TICKETS and not (before and before.protocol == after.protocol):
            await self._refuse_taken(collection, after, "protocol", after.protocol)
        if before and after.external_id not in (None, before.external_id):
            await self._refuse_taken(collection, after, "external_id", after.external_id)
        try:
            statements = await self.changing(customer, collection, [(before, after)], by_end_user=by_end_user)
        except RecordRefused:
            if not before and after.external_id and await self.find(collection, external_id=after.external_id):
                raise raced() from None  # The same upsert, twice at once.
            raise
        if vouched and collection.name == LEADS:
            statements += vouching([(before, after)], customer.locale, named)
        statements += await self.announcing(collection, "updated" if before else "created", after.id, alone=True)
        return statements + (await self.indexer.embedding(collection, after) if self.indexer else [])

    async def deleting(self, customer: Customer, collection: Collection, record: Record) -> list[Statement]:
        statements = await self.changing(customer, collection, [(record, None)])
        return statements + await self.announcing(collection, "deleted", record.id, alone=True)

    async def announcing(
        self, collection: Collection, operation: Operation, record_id: str | None = None, *, alone: bool = False
    ) -> list[Statement]:
        """What follows every change: a new version, a guard that its rules still hold, the index and the hook.

        `alone` promises that no other record changes unannounced, so that servers need to read only this one again.
        """
        version = uuid4().hex
        key = (collection.customer_id, collection.name)
        new_version = _versioning(collection, version)
        further = await self._on_change(RecordChanged(*key, operation, record_id)) if self._on_change else ()
        if alone and record_id:
            log = change_log.appending(collection, record_id, version)
        elif (collection.name, operation) == (LEADS, "deleted"):  # Erasure takes whatever the lead owns by then.
            log = change_log.restarting(collection.customer_id, version)
        else:
            log = [change_log.clearing(collection)]
        return [*log, new_version, *(self.indexer.noting(collection, record_id) if self.indexer else ()), *further]

    def noting_some(self, collection: Collection, ids: Sequence[str]) -> list[Statement]:
        """`announcing` for a part of an import. The rest of it comes once, in `announcing_import`."""
        noting = self.indexer.noting_some(collection, ids) if self.indexer else ()
        return [change_log.clearing(collection), _versioning(collection, uuid4().hex), *noting]

    async def announcing_import(self, collection: Collection) -> list[Statement]:
        change = RecordChanged(collection.customer_id, collection.name, "imported", None)
        further = await self._on_change(change) if self._on_change else ()
        return [*(self.indexer.starting(collection) if self.indexer else ()), *further]

    async def _disowning(self, customer: Customer, lead: Record) -> list[Statement]:
        statements: list[Statement] = []
        for other in (each for each in (await self.collections.all(customer)).values() if each.name != LEADS):
            async for page in self.scan(other, lead.id):
                for owned in page:
                    freed = self.table.revised(owned, lead_id=None)
                    statements += await self.saving(customer, other, owned, freed, vouched=False)
        return statements

    async def _refuse_taken(self, collection: Collection, record: Record, column: str, value: str | None) -> None:
        other = await self.find(collection, **{column: value})
        if other and record.external_id and record.revision == "1" and other.external_id == record.external_id:
            raise raced()  # The same upsert, twice at once.
        if other:
            raise Conflict(f"another record has that {column}", code="already_exists")


def _versioning(collection: Collection, version: str) -> Statement:
    """It is refused if the collection has changed, or another has taken its name."""
    key = (collection.customer_id, collection.name)
    return sql(
        f"""INSERT INTO collection_versions (customer_id, collection, version) SELECT ?, ?, ?
        WHERE COALESCE((SELECT revision FROM collections WHERE customer_id = ? AND id = ? AND created_at = ?), ?) = ?
        {_SET_VERSION}""",
        *(*key, version, *key, collection.created_at, int(collection.is_built_in), int(collection.revision)),
    ).or_raise(Conflict("the collection has just changed; try again"))


def _writing(changes: Sequence[Change]) -> list[Statement]:
    """Store each record in place of the one before it, if any, or delete that one."""
    gone = [old for old, new in changes if old and not new]
    updates = [(*_columns(new), int(old.revision), new.id) for old, new in changes if old and new]
    made = (new for old, new in changes if new and not old)
    steps = (
        (_CHECK_REVISION, [(int(old.revision), old.id) for old in gone]),
        ("DELETE FROM records WHERE id = ?", [(old.id,) for old in gone]),
        (_UPDATE, updates),
        (_INSERT, [(*_columns(new), new.id, new.customer_id, new.collection, new.created_at) for new in made]),
    )
    return [Statement(text, rows, raced()) for text, rows in steps if rows]


def _columns(record: Record) -> tuple[Value, ...]:
    return record.lead_id, record.external_id, record.protocol, record.model_dump_json()
