"""Checking many rows at once: the record that each stands for, its owner and its contacts."""

import json
import re
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from hashlib import sha256
from itertools import count
from typing import NamedTuple
from uuid import UUID, uuid4

from atende_engine.core.errors import AtendeError, Conflict, Invalid
from atende_engine.core.types import Json
from atende_engine.core.words import words
from atende_engine.records.clashes import RecordRefused
from atende_engine.records.collections import LEADS, TICKETS, Collection
from atende_engine.records.constraints import Claims
from atende_engine.records.contacts import KINDS, Contact, Kind, contact, readings, several
from atende_engine.records.importing.writes import Replaced, Write, batches, in_groups
from atende_engine.records.record import Record, drafted
from atende_engine.records.values import with_offsets

_NO_CONTACT = "No phone, e-mail or legal id, so only an equal row finds the record again"
_SHARED = "Imported as a person apart from another who has the same contact"
_ALREADY_THERE = "Not added, since an equal record is there"
_KEY_IS_GONE = "Not added, since the file was imported before and no record has the key; import it again to add them"


class Incoming(NamedTuple):
    number: int
    """Its row in the file."""
    data: Json
    """Laid over the stored record's fields; None removes one."""
    external_id: str | None = None
    contact: str | None = None
    """Finds its owner, who gets a lead if they have none. In `leads` it finds the lead to update."""
    bare_id: str | None = None
    """The key without its cell's format, under which an earlier import may have stored it."""


class Holders:
    """The ids of the leads that have each contact."""

    def __init__(self) -> None:
        self._leads: dict[Contact, str | set[str]] = {}
        """Nearly every contact has one, and a set for each would double their memory."""

    def of(self, each: Contact) -> Set[str]:
        leads = self._leads.get(each, frozenset[str]())
        return {leads} if isinstance(leads, str) else leads

    def add(self, each: Contact, lead_id: str) -> None:
        if isinstance(leads := self._leads.setdefault(each, lead_id), set):
            leads.add(lead_id)
        elif leads != lead_id:
            self._leads[each] = {leads, lead_id}


class Matching:
    """A record goes to one row at most, and the surest matches are made first."""

    def __init__(self, collection: Collection, rows: Sequence[Incoming], stored: Mapping[str, Record]) -> None:
        self._collection = collection
        self._rows = rows
        self._stored = stored
        self._free = set(stored)
        self.found: dict[int, str] = {}
        """The id of each row's record, by row number."""

    def by_key(self) -> None:
        keyed = {key: id for id, record in self._stored.items() if (key := record.external_id)}
        for row in self._left():
            self._take(row, keyed.get(row.external_id or ""))
        for row in self._left():
            self._take(row, keyed.get(row.bare_id or ""))

    def by_contact(self, contacts: Callable[[Incoming], list[Contact]], holders: Holders) -> None:
        if not self._free:
            return
        self._by_content(contacts, holders)
        if self._collection.name != LEADS:
            return
        for trait in (_legal_id, _name):
            self._by_trait(trait, contacts, holders)
        uses = Counter(each for row in self._rows for each in contacts(row))
        for row in self._left():
            own = [each for each in contacts(row) if uses[each] == 1 and len(holders.of(each)) == 1]
            leads = {id for each in own for id in holders.of(each)}
            if len(leads) == 1 and (id := leads.pop()) in self._free and _may_be(row, self._stored[id]):
                self._take(row, id)

    def _by_content(self, contacts: Callable[[Incoming], list[Contact]], holders: Holders) -> None:
        """A record that says just what the row does. Nothing is written to it, so a namesake learns nothing."""
        # A ticket that comes with no protocol is given one.
        fields = sorted({field for row in self._rows for field in row.data} - {"protocol"})
        defaults = self._collection.rules.defaults

        def content(data: Json) -> bytes:
            return sha256(json.dumps([data.get(field, defaults.get(field)) for field in fields]).encode()).digest()

        # The oldest is last, where it is cheapest to remove.
        alike: defaultdict[bytes, list[tuple[str, str | None, object]]] = defaultdict(list)
        for id in filter(self._free.__contains__, reversed(list(self._stored))):
            record = self._stored[id]
            alike[content(record.data)].append(
                (id, record.lead_id and sys.intern(record.lead_id), record.data.get("protocol"))
            )
        for row in (row for row in self._left() if not row.external_id):
            records, owners = alike.get(content(row.data), []), list(map(holders.of, contacts(row)))
            for at in reversed(range(len(records))):
                id, lead_id, protocol = records[at]
                is_theirs = not owners or any(lead_id in each for each in owners)
                if is_theirs and row.data.get("protocol", protocol) == protocol and _says(self._stored[id], row):
                    del records[at]
                    self._take(row, id)
                    break

    def _by_trait(
        self, trait: Callable[[Json], Hashable], contacts: Callable[[Incoming], list[Contact]], holders: Holders
    ) -> None:
        """Tell apart the people who share a contact."""
        wanted = {each for row in self._left() if trait(row.data) for each in contacts(row)}
        people: defaultdict[tuple[Contact, Hashable], list[str]] = defaultdict(list)
        for each in wanted:
            for id in sorted(holders.of(each), reverse=True):
                if id in self._free and (value := trait(self._stored[id].data)):
                    people[each, value].append(id)
        for row in self._left() if people else ():
            for each in contacts(row):
                leads = people.get((each, trait(row.data)), [])
                while leads and leads[-1] not in self._free:
                    leads.pop()
                self._take(row, next((id for id in reversed(leads) if _may_be(row, self._stored[id])), None))

    def _left(self) -> Iterator[Incoming]:
        return (row for row in self._rows if row.number not in self.found)

    def _take(self, row: Incoming, id: str | None) -> None:
        if id and row.number not in self.found and id in self._free:
            self._free.remove(id)
            self.found[row.number] = id


def _says(record: Record, row: Incoming) -> bool:
    return all(record.data.get(field) == value for field, value in row.data.items())


def _may_be(row: Incoming, lead: Record) -> bool:
    """Another key, or another name along with another legal id, is another person."""
    if row.external_id and lead.external_id:
        return False
    pairs = ((trait(row.data), trait(lead.data)) for trait in (_legal_id, _name))
    return not all(ours and theirs and ours != theirs for ours, theirs in pairs)


def _legal_id(data: Json) -> Hashable:
    return contact("legal_id", data.get("legal_id"), "")


def _name(data: Json) -> Hashable:
    return tuple(words(str(data.get("name") or "")))


class Options(NamedTuple):
    by_contact: bool = False
    contact_kind: Kind | None = None
    """Tells a column of CPFs from one of phones."""
    only_updates: bool = False


@contextmanager
def _blaming(row: Incoming) -> Iterator[None]:
    try:
        yield
    except AtendeError as error:
        raise Invalid(f"row {row.number}: {error.message.removeprefix('data.')}") from None


class Plan:
    """Making one matches the rows with the records. `check` then finds what to write."""

    def __init__(
        self,
        collection: Collection,
        locale: str,
        time_zone: str,
        now: str,
        rows: Sequence[Incoming],
        stored: Mapping[str, Record],
        known: Iterable[tuple[Contact, str]],
        options: Options,
        removable: Set[str],
    ) -> None:
        """`removable` has the ids of the records to delete if no row stands for them."""
        self._locale = locale
        self._time_zone = time_zone
        self._rows = deque(rows)
        self._collection = collection
        self._now = now
        self._options = options
        self._stored = stored
        self._protocols = {key: id for id in stored if collection.name == TICKETS and (key := stored[id].protocol)}
        self._holders = Holders()
        for each, lead_id in known:
            self._holders.add(each, lead_id)
        # Ids in a row keep the file's order among records of one instant.
        self._ids = (str(UUID(int=number)) for number in count(uuid4().int))
        self._first_rows: dict[tuple[str, str], int] = {}
        self._writes: list[Write] = []
        self._owners: list[Write] = []
        self._taken = Claims(collection, locale)
        self._held = Claims(collection, locale)
        self.notes: defaultdict[str, list[int]] = defaultdict(list)
        self.created = self.updated = 0
        self._row_of: dict[str, int] = {}
        self._people = {row.number: self._readings(row) for row in rows}
        self._found = self._match()
        # A key that is read another way now would lose its record, and get no new one.
        is_unsure = options.only_updates and len(self._found) < len(rows)
        gone = set() if is_unsure else removable - set(self._found.values())
        self.missing = [id for id in stored if id in gone]

    def found_among(self, ids: Set[str]) -> list[str]:
        return [id for id in self._found.values() if id in ids]

    def missing_records(self) -> Iterator[Record]:
        return (self._stored[id] for id in self.missing)

    @property
    def changed(self) -> list[str]:
        return [LEADS] * bool(self._owners) + [self._collection.name] * bool(self._writes or self.missing)

    def check(self) -> None:
        """Raises for the first bad row."""
        for record in self.missing_records():
            self._taken.add([(record, None)])
            self._protocols.pop(record.protocol or "", None)
        while self._rows:
            row = self._rows.popleft()  # Its memory goes to its write.
            before = self._stored[self._found[row.number]] if row.number in self._found else None
            if self._options.only_updates and not before:
                self.notes[_KEY_IS_GONE].append(row.number)
                continue
            with _blaming(row):
                self._add(row, before, self._people.pop(row.number))
        if self._collection.unique or self._collection.booking:
            for record in self._stored.values():
                self._held.add([(None, record)])
            holders = {each.digest: each.record_id for each in self._held.values}
            # Records that were read while they were being moved can seem to clash with each other.
            refusals = self._taken.refusals(holders, self._held.booked)
            if refusal := next((each for each in refusals if each.record_id in self._row_of), None):
                raise self._blamed(refusal)

    def batches(self) -> Iterator[str]:
        """Deletions come first, since rows may take what they free."""
        uses = Counter(each for write in (*self._owners, *self._writes) for each in set(write.contacts))

        def settled(write: Write) -> Write:
            return write._replace(unheld=[each for each in write.unheld if uses[each] == 1])

        yield from batches([Write(None, id)] for id in self.missing)
        yield from batches(([settled(write)] for write in self._owners), is_of_owners=True)
        groups = in_groups(self._writes, self._taken, self._held)
        yield from batches([settled(write) for write in group] for group in groups)

    def _blamed(self, refusal: RecordRefused) -> AtendeError:
        message = f"row {self._row_of.get(refusal.record_id)}: {refusal.message.removeprefix('data.')}"
        if other := refusal.other_id:
            message += f" (see row {self._row_of[other]})" if other in self._row_of else f" (see the record {other})"
        return Conflict(message, code=refusal.code) if isinstance(refusal, Conflict) else Invalid(message)

    def _match(self) -> dict[int, str]:
        matching = Matching(self._collection, self._rows, self._stored)
        matching.by_key()
        if self._options.by_contact:
            matching.by_contact(lambda row: [each for part in self._people[row.number] for each in part], self._holders)
        return matching.found

    def _add(self, row: Incoming, before: Record | None, contacts: list[list[Contact]]) -> None:
        is_lead = self._collection.name == LEADS
        owner = before.lead_id if before else None
        if contacts and not is_lead and not self._holds(owner, contacts):
            owner = self._holder(contacts) or self._new_owner(contacts, row)
        record = drafted(
            self._collection,
            before,
            with_offsets(self._collection, before.data | row.data if before else row.data, self._time_zone),
            id=next(self._ids),
            now=self._now,
            lead_id=owner,
            external_id=row.external_id or (before.external_id if before else None),
            protocols=self._protocols,
        )
        self._claim(row, record)
        self._row_of[record.id] = row.number
        self.updated += bool(before)
        self.created += not before
        given: list[Contact] = []
        is_changed = not before or before.content != record.content
        unheld = [each for part in contacts for each in part if not self._holders.of(each)]
        if self._options.by_contact and not row.external_id and not (is_lead and contacts):
            if before or not contacts:
                self.notes[_ALREADY_THERE if before else _NO_CONTACT].append(row.number)
        elif is_lead:
            given = self._give_contacts(row, before, record, contacts)
        if not (is_changed or given):
            return
        if is_lead and not before:
            # Reading a phone is most of the work, so the contact column is not read again.
            kinds = (k for k in KINDS if not (k == self._options.contact_kind and record.data.get(k) == row.contact))
            own = (each for kind in kinds for each in several(kind, record.data.get(kind), self._locale))
            given = list(dict.fromkeys((*given, *own)))
        replaced = _replaced(before, record) if before else None
        unheld = unheld if is_lead and not (before or row.external_id) else []
        self._writes.append(Write(row.number, record.id, record.model_dump_json(), replaced, given, unheld))
        self._taken.add([(before, record)] if self._collection.unique or self._collection.booking else [])

    def _give_contacts(
        self, row: Incoming, before: Record | None, lead: Record, contacts: list[list[Contact]]
    ) -> list[Contact]:
        given = []
        others = [holders for part in contacts for each in part if (holders := self._holders.of(each))]
        if others and not before:
            is_told_apart = row.external_id or row.data.get("name") or row.data.get("legal_id")
            if not is_told_apart and self._stored:
                raise Invalid("several rows or leads have that contact, and no name or legal id tells them apart")
            self.notes[_SHARED].append(row.number)
        for part in contacts:
            # Of the ways to read it, the one that the lead's own fields confirm.
            found = part[0]
            if len(part) > 1:
                found = next((each for each in part if row.data.get(each.kind) == row.contact), found)
            # A change to its fields may take away a contact that it has.
            if lead.id not in self._holders.of(found) or (before and before.data != lead.data):
                given.append(found)
            self._holders.add(found, lead.id)
        return given

    def _claim(self, row: Incoming, record: Record) -> None:
        for what, value in (("key", record.external_id), ("protocol", record.protocol)):
            if value and (first := self._first_rows.setdefault((what, value), row.number)) != row.number:
                raise Invalid(f"row {first} has the same {what}")
        if record.protocol and self._protocols.setdefault(record.protocol, record.id) != record.id:
            raise Invalid("another ticket has that protocol")

    def _readings(self, row: Incoming) -> list[list[Contact]]:
        """Each contact in its cell, in all the ways that it can be read."""
        kind = self._options.contact_kind
        # Under Telefone, "não tem" is a missing phone. Under another heading, words suggest the wrong column.
        if not row.contact or (kind and not re.search(r"[1-9@]", row.contact)):
            return []
        listed = several(kind or ("email" if "@" in row.contact else "phone"), row.contact, self._locale)
        parts = [[each] for each in listed] if kind or len(listed) > 1 else [readings(row.contact, self._locale)]
        if not any(parts):
            raise Invalid(
                f"row {row.number}: the contact is not a phone with its area code, an e-mail address or a legal id"
            )
        return parts

    def _holds(self, lead_id: str | None, contacts: list[list[Contact]]) -> bool:
        return any(lead_id in self._holders.of(each) for part in contacts for each in part)

    def _holder(self, contacts: list[list[Contact]]) -> str | None:
        leads = {lead_id for part in contacts for each in part for lead_id in self._holders.of(each)}
        if len(leads) > 1:
            raise Invalid("several leads have that contact")
        return next(iter(leads), None)

    def _new_owner(self, contacts: list[list[Contact]], row: Incoming) -> str:
        data: Json = {contacts[0][0].kind: row.contact}
        lead = Record.new_lead(self._collection.customer_id, next(self._ids), self._now, data)
        given = [found for found, *_ in contacts]
        self._owners.append(Write(row.number, lead.id, lead.model_dump_json(), None, given, given))
        for found in given:
            self._holders.add(found, lead.id)
        return lead.id


def _replaced(before: Record, after: Record) -> Replaced:
    changed = (name for name in before.data | after.data if before.data.get(name) != after.data.get(name))
    return Replaced({name: before.data.get(name) for name in changed}, before.lead_id, before.external_id)
