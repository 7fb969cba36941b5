"""Who is which lead. Only the operator, an import and a vouching caller write this; a lead's fields are just data."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from atende_engine.core.errors import Conflict
from atende_engine.records.contacts import KINDS, Contact, Kind, contacts_in, several
from atende_engine.records.record import Record
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.tenancy.audience import Audience

_HOLDERS = "SELECT lead_id FROM lead_contacts WHERE customer_id = ? AND kind = ? AND value = ?"
_MOST_HOLDERS = 10


class LeadMatch(NamedTuple):
    lead_id: str | None = None
    by: Kind | None = None
    """The contact that led to the lead; None if the lead was made for them."""
    is_tied: bool = False
    is_first: bool = False
    """Whether no lead at all has one of their contacts."""


class Identity:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def leads_with(
        self, customer_id: str, contacts: Iterable[Contact], *, every: bool = False
    ) -> dict[str, Kind]:
        """The ids of the first few leads, or of every one, that have any of the contacts, and which kind each has."""
        query = _HOLDERS if every else f"{_HOLDERS} LIMIT {_MOST_HOLDERS}"
        return {
            row["lead_id"]: each.kind for each in contacts for row in await self._db.fetch(query, customer_id, *each)
        }

    async def contacts_of(self, *lead_ids: str) -> dict[str, list[Contact]]:
        found: dict[str, list[Contact]] = {id: [] for id in lead_ids}
        query = f"SELECT * FROM lead_contacts WHERE lead_id IN ({', '.join('?' * len(found))}) ORDER BY kind, value"
        for row in await self._db.fetch(query, *found) if found else ():
            found[row["lead_id"]].append(Contact(row["kind"], row["value"]))
        return found

    async def match(self, audience: Audience) -> LeadMatch:
        """An end user's lead: that of their ref, or else the only one that has their vouched contacts."""
        query = "SELECT * FROM lead_refs WHERE customer_id = ? AND channel_id = ? AND ref = ?"
        if rows := await self._db.fetch(query, audience.customer.id, audience.channel_id, audience.ref):
            return LeadMatch(rows[0]["lead_id"], rows[0]["matched_by"], is_tied=True)
        return await self.match_contacts(audience.customer.id, vouched(audience))

    async def match_contacts(self, customer_id: str, contacts: Iterable[Contact]) -> LeadMatch:
        leads = await self.leads_with(customer_id, contacts)
        return LeadMatch(*leads.popitem()) if len(leads) == 1 else LeadMatch(is_first=not leads)


def vouched(audience: Audience) -> list[Contact]:
    """The contacts that the caller gave for its end user."""
    return contacts_in(dict(audience.end_user or {}), audience.customer.locale)


def binding(audience: Audience, match: LeadMatch, lead_id: str) -> list[Statement]:
    """Tie an end user's ref to their lead. One made for them takes their vouched contacts that are nobody else's."""
    customer_id, statements = audience.customer.id, []
    raced = Conflict("the end user has just been given a lead")
    if not match.is_tied:
        insert = "INSERT INTO lead_refs (customer_id, channel_id, ref, lead_id, matched_by) VALUES (?, ?, ?, ?, ?)"
        statements.append(
            sql(insert, customer_id, audience.channel_id, audience.ref, lead_id, match.by).or_raise(raced)
        )
    # A lead that was only matched takes no more contacts: they would outlive the correction of a wrong match.
    for each in () if match.by else vouched(audience):
        claim = sql(
            f"INSERT INTO lead_contacts (customer_id, kind, value, lead_id)"
            f" SELECT ?, ?, ?, ? WHERE NOT EXISTS ({_HOLDERS})",
            *(customer_id, *each, lead_id, customer_id, *each),
        )
        statements.append(claim.or_raise(raced) if match.is_first else claim)
    return statements


def vouching(leads: Iterable[tuple[Record | None, Record]], locale: str, named: Container[str] = ()) -> list[Statement]:
    """Follow the operator's word on leads: the contacts that they changed, and those that a partial update `named`.

    One that they merely left as it was may be one that an end user typed.
    """
    settled: defaultdict[int, list[tuple[str, ...]]] = defaultdict(list)
    added: list[tuple[Record, Contact]] = []
    for before, after in leads:
        for kind in KINDS:
            was, written = before.data.get(kind) if before else None, after.data.get(kind)
            if kind not in named and was == written:
                continue
            new = several(kind, written, locale)
            if kind not in named and new == several(kind, was, locale):
                continue
            if before:
                kept = [each.value for each in new] or [""]
                settled[len(kept)].append((after.id, kind, *kept))
            added += [(after, each) for each in new]
    statements = []
    for count, rows in settled.items():
        others = f"FROM lead_contacts WHERE lead_id = ? AND kind = ? AND value NOT IN ({', '.join('?' * count)})"
        statements += [
            # Whoever was taken for the lead by a contact that was wrong must not stay so.
            Statement(f"DELETE FROM lead_refs WHERE (lead_id, matched_by) IN (SELECT lead_id, kind {others})", rows),
            Statement(f"DELETE {others}", rows),
        ]
    return statements + adding(added)


def adding(contacts: Sequence[tuple[Record, Contact]]) -> list[Statement]:
    insert = (
        "INSERT INTO lead_contacts (customer_id, kind, value, lead_id) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (customer_id, kind, value, lead_id) DO UPDATE SET kind = excluded.kind"
    )
    rows = [(lead.customer_id, *each, lead.id) for lead, each in contacts]
    return [Statement(insert, rows, Conflict("the lead has just been deleted"))] if rows else []
