"""Who a contact or a ref is, and what is theirs. Only a vouched contact counts: anybody can type another's."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel, Field

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.errors import Invalid
from atende_engine.core.types import Key
from atende_engine.outbound.followups import Followup
from atende_engine.privacy.scanning import pages, scan
from atende_engine.records.contacts import Contact, contacts_in, readings
from atende_engine.records.identity import Identity
from atende_engine.records.record import Record
from atende_engine.storage.database import Database, Row
from atende_engine.tenancy.audience import EndUser
from atende_engine.tenancy.customers import Customer


class Subject(BaseModel):
    contact: Key
    channel_id: str | None = Field(default=None, max_length=64)
    """Where `contact` is a ref. Any channel if None."""


class User(NamedTuple):
    channel_id: str
    ref: str


class Ownership(BaseModel):
    """Whose a stored run or conversation is, read without the rest of it."""

    end_user: EndUser | None = None
    channel_id: str = ""
    conversation_id: str | None = None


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
    others_names: set[str]
    """Of the customer's other end users."""

    @property
    def is_stored(self) -> bool:
        return bool(self.records or self.conversations or self.run_ids or self.followups)


@dataclass
class _Profile:
    contacts: set[Contact] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    lead_id: str | None = None


class People:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._identity = Identity(db)

    async def find(self, customer: Customer, subject: Subject, known: Collection[User] = ()) -> Person:
        profiles = await self._profiles(customer)
        written = subject.contact.strip()
        contacts = set(readings(written, customer.locale))
        lead_ids = await self._holders(customer, contacts)
        users = {user for user in profiles if user.ref == written and subject.channel_id in (None, user.channel_id)}
        await self._refuse_several(customer, [profiles[user] for user in users])
        if not lead_ids:  # A lead that was matched by one contact does not take its end user's others.
            users |= {user for user, profile in profiles.items() if profile.contacts & contacts}
        users.update(known)
        for user in users:
            lead_ids |= await self._lead_of(customer, profiles[user])
        users |= {user for user, profile in profiles.items() if profile.lead_id in lead_ids}

        further = {each for user in users for each in profiles[user].contacts}
        further |= {each for id in lead_ids for each in (await self._identity.contacts_of(id))[id]}
        # One that another lead has too, such as a family's phone, tells nobody apart.
        contacts |= {each for each in further if await self._holders(customer, [each]) <= lead_ids}
        users |= {user for user, profile in profiles.items() if profile.contacts & contacts and not profile.lead_id}
        return await self._person(customer, users, lead_ids, contacts, profiles)

    async def _profiles(self, customer: Customer) -> defaultdict[User, _Profile]:
        profiles: defaultdict[User, _Profile] = defaultdict(_Profile)
        seen: set[tuple[object, ...]] = set()

        def note(rows: Iterable[Row]) -> None:
            for origin in (Ownership.model_validate_json(row["body"]) for row in rows):
                if (user := origin.end_user) and (said := (origin.channel_id, *vars(user).values())) not in seen:
                    seen.add(said)
                    profile = profiles[User(origin.channel_id, user.ref)]
                    profile.contacts.update(contacts_in(dict(user), customer.locale))
                    profile.names.update([user.name] if user.name else [])

        for table in ("conversations", "runs"):
            async for rows in pages(self._db, table, "customer_id = ?", customer.id):
                await asyncio.to_thread(note, rows)
        async for channel_id, ref, lead_id in self._identity.refs(customer.id):
            profiles[User(channel_id, ref)].lead_id = lead_id
        return profiles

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
        self,
        customer: Customer,
        users: set[User],
        lead_ids: set[str],
        contacts: set[Contact],
        profiles: defaultdict[User, _Profile],
    ) -> Person:
        def conversation(row: Row) -> Conversation | None:
            return Conversation.model_validate_json(row["body"]) if (row["channel_id"], row["ref"]) in users else None

        def run_id(row: Row) -> str | None:
            run = Ownership.model_validate_json(row["body"])
            return row["id"] if run.end_user and (run.channel_id, run.end_user.ref) in users else None

        def followup(row: Row) -> Followup | None:
            found = Followup.model_validate_json(row["body"])
            about = found.conversation_id or found.record_id
            is_theirs = about in ids if about else ("", found.ref) in users
            return found if is_theirs or found.run_id in ids else None

        def record(row: Row) -> Record:
            return Record.model_validate_json(row["body"])

        mine = ("customer_id = ?", customer.id)
        conversations = await scan(self._db, conversation, "conversations", *mine)
        run_ids = await scan(self._db, run_id, "runs", *mine)
        records = [each for id in lead_ids for each in await scan(self._db, record, "records", "lead_id = ?", id)]
        ids = {*run_ids, *(each.id for each in (*conversations, *records))}
        names = {str(each.data["name"]) for each in records if each.id in lead_ids and each.data.get("name")}
        return Person(
            users=users,
            contacts=contacts,
            names=names | {name for user in users for name in profiles[user].names},
            records=records,
            conversations=conversations,
            run_ids=run_ids,
            followups=await scan(self._db, followup, "followups", *mine),
            others_names={name for user, profile in profiles.items() if user not in users for name in profile.names},
        )
