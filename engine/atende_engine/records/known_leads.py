"""The leads of many conversations at once, by the rule of `Identity.match`."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from atende_engine.conversations.conversations import Conversation
from atende_engine.records.identity import Identity, vouched
from atende_engine.records.record import Record
from atende_engine.storage.database import Database, places
from atende_engine.tenancy.customers import Customer


class KnownLead(NamedTuple):
    name: str | None = None
    phone: str | None = None
    """One that was vouched for, and never one that was only typed."""


async def known_leads(db: Database, customer: Customer, conversations: Sequence[Conversation]) -> dict[str, KnownLead]:
    """By conversation id."""
    leads = await lead_ids(db, customer, conversations)
    names, contacts = await lead_names(db, set(leads.values())), await Identity(db).contacts_of(*leads.values())
    return {
        id: KnownLead(names.get(lead), next((value for kind, value in contacts[lead] if kind == "phone"), None))
        for id, lead in leads.items()
    }


async def lead_ids(db: Database, customer: Customer, conversations: Sequence[Conversation]) -> dict[str, str]:
    """By conversation id."""
    if not (owners := {each.id: owner for each in conversations if (owner := each.owner(customer))}):
        return {}
    channels, refs = {each.channel_id for each in owners.values()}, {each.ref for each in owners.values()}
    where = f"customer_id = ? AND channel_id IN ({places(channels)}) AND ref IN ({places(refs)})"
    rows = await db.fetch(f"SELECT * FROM lead_refs WHERE {where}", customer.id, *channels, *refs)
    ties = {(row["channel_id"], row["ref"]): row["lead_id"] for row in rows}
    leads = {id: lead for id, owner in owners.items() if (lead := ties.get((owner.channel_id, owner.ref)))}
    untied = await asyncio.to_thread(lambda: {id: vouched(owner) for id, owner in owners.items() if id not in leads})
    holders: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    if sought := {each for contacts in untied.values() for each in contacts}:
        kinds, values = {each.kind for each in sought}, {each.value for each in sought}
        where = f"customer_id = ? AND kind IN ({places(kinds)}) AND value IN ({places(values)})"
        for row in await db.fetch(f"SELECT * FROM lead_contacts WHERE {where}", customer.id, *kinds, *values):
            holders[row["kind"], row["value"]].add(row["lead_id"])
    for id, contacts in untied.items():
        if len(found := {lead for each in contacts for lead in holders[each]}) == 1:
            leads[id] = found.pop()
    return leads


async def lead_names(db: Database, ids: Collection[str]) -> dict[str, str]:
    rows = await db.fetch(f"SELECT body FROM records WHERE id IN ({places(ids)})", *ids) if ids else []
    leads = await asyncio.to_thread(lambda: [Record.model_validate_json(row["body"]) for row in rows])
    return {lead.id: name for lead in leads if isinstance(name := lead.data.get("name"), str) and name.strip()}
