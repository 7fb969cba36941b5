"""Finds the stored record that each row of an import stands for."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from atende_engine.knowledge.words import words
from atende_engine.records.collections import LEADS, Collection
from atende_engine.records.contacts import Contact, contact
from atende_engine.records.record import Record
from atende_engine.shapes import Json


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


class Matching:
    """A record goes to one row at most, and the surest matches are made first."""

    def __init__(self, collection: Collection, rows: Sequence[Incoming], stored: Sequence[Record]) -> None:
        self._collection = collection
        self._rows = rows
        self._free = {record.id: record for record in stored}
        self.found: dict[int, Record] = {}
        """By row number."""

    def by_key(self) -> None:
        keyed = {record.external_id: record for record in self._free.values() if record.external_id}
        for row in self._left():
            self._take(row, keyed.get(row.external_id or ""))
        for row in self._left():
            self._take(row, keyed.get(row.bare_id or ""))

    def by_contact(self, contacts: Mapping[int, list[Contact]], holders: Mapping[Contact, set[str]]) -> None:
        """`contacts` are by row number, and `holders` are the ids of the leads that have each."""
        if not self._free:
            return
        self._by_content(contacts, holders)
        if self._collection.name != LEADS:
            return
        for trait in (_legal_id, _name):
            self._by_trait(trait, contacts, holders)
        uses = Counter(each for found in contacts.values() for each in found)
        for row in self._left():
            own = [each for each in contacts[row.number] if uses[each] == 1 and len(holders.get(each, ())) == 1]
            leads = {id for each in own for id in holders[each]}
            if len(leads) == 1 and (lead := self._free.get(leads.pop())) and _may_be(row, lead):
                self._take(row, lead)

    def _by_content(self, contacts: Mapping[int, list[Contact]], holders: Mapping[Contact, set[str]]) -> None:
        """A record that says just what the row does. Nothing is written to it, so a namesake learns nothing."""
        # A ticket that comes with no protocol is given one.
        fields = sorted({field for row in self._rows for field in row.data} - {"protocol"})
        defaults = self._collection.rules.defaults

        def content(data: Json) -> str:
            return json.dumps([data.get(field, defaults.get(field)) for field in fields])

        alike: defaultdict[str, deque[Record]] = defaultdict(deque)
        for record in self._free.values():
            alike[content(record.data)].append(record)
        for row in (row for row in self._left() if not row.external_id):
            records, own = alike[content(row.data)], contacts[row.number]
            for record in records:
                is_theirs = not own or any(record.lead_id in holders.get(each, ()) for each in own)
                if is_theirs and all(record.data.get(field) == value for field, value in row.data.items()):
                    records.remove(record)
                    self._take(row, record)
                    break

    def _by_trait(
        self,
        trait: Callable[[Json], Hashable],
        contacts: Mapping[int, list[Contact]],
        holders: Mapping[Contact, set[str]],
    ) -> None:
        """Tell apart the people who share a contact."""
        wanted = {each for row in self._left() for each in contacts[row.number]}
        people: defaultdict[tuple[Contact, Hashable], deque[Record]] = defaultdict(deque)
        for each in wanted:
            for id in sorted(holders.get(each, ())):
                if (lead := self._free.get(id)) and (value := trait(lead.data)):
                    people[each, value].append(lead)
        for row in self._left() if people else ():
            for each in contacts[row.number]:
                leads = people[each, trait(row.data)]
                while leads and leads[0].id not in self._free:
                    leads.popleft()
                self._take(row, next((lead for lead in leads if _may_be(row, lead)), None))

    def _left(self) -> Iterator[Incoming]:
        return (row for row in self._rows if row.number not in self.found)

    def _take(self, row: Incoming, record: Record | None) -> None:
        if record and row.number not in self.found and self._free.pop(record.id, None):
            self.found[row.number] = record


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
