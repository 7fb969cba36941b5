"""The statements that store many rows at once, with their owners and contacts."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple
from uuid import UUID, uuid4

from atende_engine.errors import AtendeError, Invalid
from atende_engine.records.collections import LEADS, TICKETS, Collection
from atende_engine.records.contacts import Contact, Kind, contact, readings
from atende_engine.records.identity import adding, vouching
from atende_engine.records.record import Record, drafted
from atende_engine.records.store import RecordStore, writing
from atende_engine.shapes import Json
from atende_engine.storage.database import Statement
from atende_engine.tenancy.customers import Customer


class Incoming(NamedTuple):
    place: str
    """How an error names it, such as `row 7`."""
    data: Json
    """Laid over the stored record's fields; None removes one."""
    external_id: str | None = None
    contact: str | None = None
    """Finds its owner, who gets a lead if they have none. In `leads` it finds the lead to update."""


class Prepared(NamedTuple):
    statements: list[Statement]
    """To commit as one, after any that adds or changes the collection. On a `Conflict`, prepare them again."""
    created: int
    updated: int


async def prepare(
    store: RecordStore,
    customer: Customer,
    collection: Collection,
    rows: Sequence[Incoming],
    contact_kind: Kind | None = None,
) -> Prepared:
    """Check every row, or raise for the first bad one. `contact_kind` tells a column of CPFs from one of phones."""
    leads = await store.collections.get(customer, LEADS)
    has_contacts = any(row.contact for row in rows)
    may_collide = collection.name in (LEADS, TICKETS) or any(row.external_id for row in rows)
    stored = [record async for page in store.scan(collection) for record in page] if may_collide else []
    known = await store.identity.everyone(customer.id) if has_contacts else ()

    def work() -> tuple[_Batch, list[Statement]]:
        batch = _Batch(customer, collection, store.now, stored, known, contact_kind)
        for row in rows:
            try:
                batch.add(row)
            except AtendeError as error:
                raise Invalid(f"{row.place}: {error.message.removeprefix('data.')}") from None
        return batch, batch.statements()

    batch, statements = await asyncio.to_thread(work)
    if batch.new_owners:
        statements += await store.announcing(leads, "imported")
    statements += await store.announcing(collection, "imported")
    return Prepared(statements, created=len(rows) - batch.updated, updated=batch.updated)


class _Batch:
    def __init__(
        self,
        customer: Customer,
        collection: Collection,
        now: str,
        stored: Sequence[Record],
        known: Iterable[tuple[Contact, str]],
        contact_kind: Kind | None,
    ) -> None:
        self._locale = customer.locale
        self._collection = collection
        self._now = now
        self._contact_kind = contact_kind
        self._by_id = {record.id: record for record in stored}
        self._by_external_id = {record.external_id: record for record in stored if record.external_id}
        self._protocols = {key: record.id for record in stored if (key := record.protocol)}
        self._holders: defaultdict[Contact, set[str]] = defaultdict(set)
        for each, lead_id in known:
            self._holders[each].add(lead_id)
        # Ids in a row keep the file's order among records of one instant.
        self._ids = (str(UUID(int=number)) for number in count(uuid4().int))
        self._places: dict[tuple[str, str], str] = {}
        self._changes: list[tuple[Record | None, Record]] = []
        self._contacts: list[tuple[Record, Contact]] = []
        self.new_owners: list[Record] = []
        self.updated = 0

    def add(self, row: Incoming) -> None:
        before = self._by_external_id.get(row.external_id) if row.external_id else None
        owner, new_contact = before.lead_id if before else None, None
        is_lead = self._collection.name == LEADS
        if row.contact and is_lead:
            possible = self._readings(row.contact)
            if not before and (lead_id := self._holder(possible)):
                before = self._by_id.get(lead_id)
            if before and row.external_id and before.external_id not in (None, row.external_id):
                before = None  # Two people who share a phone.
            # A contact that is one of the lead's own fields is vouched for as that field.
            if not any(contact(each.kind, row.data.get(each.kind), self._locale) == each for each in possible):
                new_contact = possible[0]
        elif row.contact:
            possible = self._readings(row.contact)
            owner = self._holder(possible) or self._new_owner(possible[0], row.contact)
        record = drafted(
            self._collection,
            before,
            before.data | row.data if before else row.data,
            id=next(self._ids),
            now=self._now,
            lead_id=owner,
            external_id=row.external_id or (before.external_id if before else None),
            protocols=self._protocols,
        )
        self._claim(row, record)
        self._changes.append((before, record))
        self.updated += bool(before)
        if new_contact:
            self._contacts.append((record, new_contact))

    def statements(self) -> list[Statement]:
        return [
            *writing([(None, lead) for lead in self.new_owners]),
            *writing(self._changes),
            *(vouching(self._changes, self._locale) if self._collection.name == LEADS else ()),
            *adding(self._contacts),
        ]

    def _claim(self, row: Incoming, record: Record) -> None:
        for what, value in (("key", record.external_id), ("contact", record.id), ("protocol", record.protocol)):
            if value and (first := self._places.setdefault((what, value), row.place)) != row.place:
                raise Invalid(f"{first} has the same {what}")
        if record.protocol and self._protocols.setdefault(record.protocol, record.id) != record.id:
            raise Invalid("another ticket has that protocol")

    def _readings(self, written: str) -> list[Contact]:
        possible = [each for each in readings(written, self._locale) if self._contact_kind in (None, each.kind)]
        if not possible:
            raise Invalid("the contact is not a phone with its area code, an e-mail address or a legal id")
        return possible

    def _holder(self, possible: Sequence[Contact]) -> str | None:
        leads = {lead_id for each in possible for lead_id in self._holders.get(each, ())}
        if len(leads) > 1:
            raise Invalid("several leads have that contact")
        return next(iter(leads), None)

    def _new_owner(self, found: Contact, written: str) -> str:
        lead = Record.new_lead(self._collection.customer_id, next(self._ids), self._now, {found.kind: written})
        self.new_owners.append(lead)
        self._contacts.append((lead, found))
        self._holders[found].add(lead.id)
        return lead.id
