"""Who a contact or a ref is, and what is theirs. Only a vouched contact counts: anybody can type another's."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from pydantic import BaseModel, Field

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.errors import Invalid
from atende_engine.core.types import Key
from atende_engine.outbound.followups import Followup
from atende_engine.privacy.run_owners import note_runs
from atende_engine.privacy.scanning import picked, scan
from atende_engine.records.collections import LEADS
from atende_engine.records.contacts import KINDS, Contact, contacts_in, readings
from atende_engine.records.conversation_notes import bring_notes_up_to_date
from atende_engine.records.identity import Identity
from atende_engine.records.record import Record
from atende_engine.storage.database import Database, Row
from atende_engine.tenancy.customers import Customer

_VOUCHED = ("conversations", "runs")
"""The tables that have an end user's vouched contacts."""


class Subject(BaseModel):
    contact: Key
    channel_id: str | None = Field(default=None, max_length=64)
    """Where `contact` is a ref. Any channel if None."""


class User(NamedTuple):
    channel_id: str
    ref: str


@dataclass
class Person:
    users: set[User]
    contacts: set[Contact]
    names: set[str]
    records: list[Record]
    """With their leads."""
    conversations: list[Conversation]
    run_ids: list[str]
    followups: list[Followup]

    @property
    def is_stored(self) -> bool:
        return bool(self.records or self.conversations or self.run_ids or self.followups)


@dataclass
class _Profile:
    """What is stored of one end user."""

    conversations: list[Conversation]
    run_ids: list[str]
    contacts: set[Contact]
    names: set[str]
    lead_id: str | None


class People:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._identity = Identity(db)

    async def find(self, customer: Customer, subject: Subject, known: Collection[User] = ()) -> Person:
        await bring_notes_up_to_date(self._db, customer)
        await note_runs(self._db, customer)
        written = subject.contact.strip()
        contacts = set(readings(written, customer.locale))
        lead_ids = await self._holders(customer, contacts)
        named = await self._users(customer, ("conversations", "runs", "lead_refs"), [("ref", written)])
        users = await self._profiles(
            customer, {user for user in named if subject.channel_id in (None, user.channel_id)}
        )
        await self._refuse_several(customer, users.values())
        # A lead that was matched by one contact does not take its end user's others.
        with_contact = set() if lead_ids else await self._users(customer, _VOUCHED, contacts)
        users |= await self._profiles(customer, {*with_contact, *known} - users.keys())
        for profile in users.values():
            lead_ids |= await self._lead_of(customer, profile)
        query = "SELECT channel_id, ref FROM lead_refs WHERE lead_id = ?"
        tied = {User(row["channel_id"], row["ref"]) for id in lead_ids for row in await self._db.fetch(query, id)}
        users |= await self._profiles(customer, tied - users.keys())

        further = {each for profile in users.values() for each in profile.contacts}
        further |= {each for id in lead_ids for each in (await self._identity.contacts_of(id))[id]}
        # One that another lead has too, such as a family's phone, tells nobody apart.
        contacts |= {each for each in further if await self._holders(customer, [each]) <= lead_ids}
        others = await self._profiles(customer, await self._users(customer, _VOUCHED, contacts) - users.keys())
        users |= {user: profile for user, profile in others.items() if not profile.lead_id}
        return await self._person(customer, users, lead_ids, contacts)

    async def others_names(self, customer: Customer, person: Person) -> list[str]:
        """Of the customer's other leads and end users. It reads them all."""
        own = {record.id for record in person.records}

        def of_lead(row: Row) -> str | None:
            return None if row["id"] in own else str(Record.model_validate_json(row["body"]).data.get("name") or "")

        def of_conversation(row: Row) -> str | None:
            user = Conversation.model_validate_json(row["body"]).end_user
            return user.name if user and (row["channel_id"], user.ref) not in person.users else None

        def of_run(row: Row) -> str | None:
            return None if (row["channel_id"], row["ref"]) in person.users else row["user_name"]

        query = "SELECT DISTINCT channel_id, ref, user_name FROM runs WHERE customer_id = ? AND user_name IS NOT NULL"
        ran = await self._db.fetch(query, customer.id)
        return [
            *await scan(self._db, of_lead, "records", "customer_id = ? AND collection = ?", customer.id, LEADS),
            *await scan(self._db, of_conversation, "conversations", "customer_id = ?", customer.id),
            *await picked(ran, of_run),
        ]

    async def _users(self, customer: Customer, tables: Sequence[str], any_of: Iterable[tuple[str, str]]) -> set[User]:
        """Those who have one of the values in its column."""
        found = set()
        for (column, value), table in product(any_of, tables):
            query = f"SELECT channel_id, ref FROM {table} WHERE customer_id = ? AND {column} = ?"
            found |= {User(row["channel_id"], row["ref"]) for row in await self._db.fetch(query, customer.id, value)}
        return found

    async def _profiles(self, customer: Customer, users: Iterable[User]) -> dict[User, _Profile]:
        return {user: await self._profile(customer, user) for user in users}

    async def _profile(self, customer: Customer, user: User) -> _Profile:
        def conversation(row: Row) -> Conversation:
            return Conversation.model_validate_json(row["body"])

        where, args = "customer_id = ? AND channel_id = ? AND ref = ?", (customer.id, *user)
        conversations = await scan(self._db, conversation, "conversations", where, *args)
        vouched = [each.end_user for each in conversations if each.end_user]
        query = f"SELECT id, user_name, {', '.join(KINDS)} FROM runs WHERE {where} ORDER BY created_at, id"
        runs = await self._db.fetch(query, *args)
        leads = await self._db.fetch(f"SELECT lead_id FROM lead_refs WHERE {where}", *args)
        return _Profile(
            conversations=conversations,
            run_ids=[run["id"] for run in runs],
            contacts={Contact(kind, run[kind]) for run in runs for kind in KINDS if run[kind]}
            | {found for each in vouched for found in contacts_in(dict(each), customer.locale)},
            names=set(filter(None, [*(run["user_name"] for run in runs), *(each.name for each in vouched)])),
            lead_id=leads[0]["lead_id"] if leads else None,
        )

    async def _refuse_several(self, customer: Customer, namesakes: Iterable[_Profile]) -> None:
        """A ref means something only within one channel."""
        marks: list[set[object]] = [{*each.contacts, *await self._lead_of(customer, each)} for each in namesakes]
        if (telling := [each for each in marks if each]) and not set.intersection(*telling):
            raise Invalid("contact: different people have that ref in different channels; give channel_id too")

    async def _lead_of(self, customer: Customer, profile: _Profile) -> set[str]:
        lead_id = profile.lead_id or (await self._identity.match_contacts(customer.id, profile.contacts)).lead_id
        return {lead_id} if lead_id else set()

    async def _holders(self, customer: Customer, contacts: Iterable[Contact]) -> set[str]:
        return set(await self._identity.leads_with(customer.id, contacts, every=True))

    async def _person(
        self, customer: Customer, users: Mapping[User, _Profile], lead_ids: set[str], contacts: set[Contact]
    ) -> Person:
        def followup(row: Row) -> Followup | None:
            found = Followup.model_validate_json(row["body"])
            about = found.conversation_id or found.record_id
            is_theirs = about in ids if about else ("", found.ref) in users
            return found if is_theirs or found.run_id in ids else None

        def record(row: Row) -> Record:
            return Record.model_validate_json(row["body"])

        conversations = [each for profile in users.values() for each in profile.conversations]
        run_ids = sorted(id for profile in users.values() for id in profile.run_ids)
        records = [each for id in lead_ids for each in await scan(self._db, record, "records", "lead_id = ?", id)]
        ids = {*run_ids, *(each.id for each in (*conversations, *records))}
        names = {str(each.data["name"]) for each in records if each.id in lead_ids and each.data.get("name")}
        return Person(
            users=set(users),
            contacts=contacts,
            names=names | {name for profile in users.values() for name in profile.names},
            records=records,
            conversations=sorted(conversations, key=lambda each: (each.created_at, each.id)),
            run_ids=run_ids,
            followups=await scan(self._db, followup, "followups", "customer_id = ?", customer.id),
        )
