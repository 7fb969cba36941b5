"""The records that one audience may read. Another person's record looks exactly like a missing one."""

from collections.abc import AsyncIterator
from datetime import date, datetime

from atende_engine.core.errors import Invalid, NotFound
from atende_engine.core.types import Json
from atende_engine.records.collections import LEADS, TICKETS
from atende_engine.records.contacts import KINDS, Contact, contact, readings
from atende_engine.records.identity import vouched
from atende_engine.records.lookups import Filter
from atende_engine.records.record import Changed, Record, protocol_key
from atende_engine.records.slots import SlotSearch
from atende_engine.records.store import RecordStore
from atende_engine.records.visible import VisibleCollection, spelt_as
from atende_engine.storage.database import Value
from atende_engine.tenancy.audience import Audience


class RecordsView:
    def __init__(self, store: RecordStore, audience: Audience) -> None:
        self._store = store
        self._audience = audience
        self._customer = audience.customer
        self.is_end_user = audience.end_user is not None

    async def collections(self) -> list[VisibleCollection]:
        """It costs no query."""
        return [
            VisibleCollection(each, self.is_end_user)
            for each in (await self._store.collections.all(self._customer)).values()
            if not self.is_end_user or each.end_user_access != "none"
        ]

    async def collection(self, name: str) -> VisibleCollection:
        visible = {each.name: each for each in await self.collections()}
        if found := visible.get(spelt_as(name, visible)):
            return found
        raise NotFound(f"no such collection; there are: {', '.join(visible)}")

    async def version(self, visible: VisibleCollection) -> str:
        """It changes with every change to the collection or its records. One small query."""
        return await self._store.version(visible.collection)

    async def changed(self, visible: VisibleCollection, old: str, new: str) -> Changed | None:
        """From one `version` to another. None if that is not known, or if each end user sees other records."""
        changed = None if visible.is_personal else await self._store.changed(visible.collection, old, new)
        return Changed(changed.ids, visible.shown(changed.records)) if changed else None

    async def scan(self, visible: VisibleCollection, lead_id: str | None = None) -> AsyncIterator[list[Record]]:
        """The visible records with their visible fields, oldest first, page by page; with `lead_id`, that lead's."""
        if self.is_end_user:
            is_own = visible.collection.end_user_access == "own"
            lead_id = await self.lead_id() if is_own else None
            if is_own and not lead_id:
                return
        async for page in self._store.scan(visible.collection, lead_id):
            yield visible.shown(page)

    async def oldest(self, visible: VisibleCollection, wanted: Filter, limit: int, lead_id: str | None) -> list[Record]:
        """Of the records that `scan` gives, the first that the filter accepts. It must name only visible fields."""
        if not (lead_id or visible.is_personal) and (wanted.equal or wanted.holding):
            return visible.shown(await self._store.lookups.oldest(visible.collection, wanted, limit))
        found: list[Record] = []
        async for page in self.scan(visible, lead_id):
            found += filter(wanted.accepts, page)
            if len(found) >= limit:
                break
        return found[:limit]

    async def get(self, name: str, id: str) -> Record:
        visible = await self.collection(name)
        return visible.shown([await self._whole(visible, id)])[0]

    async def free_slots(
        self, name: str, where: Json, first: date, last: date, *, now: datetime, count: int, moving: str | None = None
    ) -> list[Json]:
        visible = await self.collection(name)
        if not (booking := visible.collection.booking):
            booked = ", ".join(each.name for each in await self.collections() if each.collection.booking)
            raise Invalid(f"collection: {visible.name} takes no bookings; use {booked}")
        moved = await self._reachable(visible, id=moving) if moving else None
        # Freeing somebody else's would tell when it is, which may be a hidden field.
        is_theirs = moved and (not self.is_end_user or (moved.lead_id and moved.lead_id == await self.lead_id()))
        search = SlotSearch(visible, booking, where, self._customer.schedule, moving if is_theirs else None)
        return await search.first(count, self._store.constraints, first, last, now)

    async def lead_id(self) -> str | None:
        """The end user's lead; None for the operator, and for somebody who has none yet."""
        return (await self._store.identity.match(self._audience)).lead_id if self.is_end_user else None

    async def own_lead(self) -> Record | None:
        lead_id = await self.lead_id()
        return await self._find(LEADS, id=lead_id) if lead_id else None

    async def ticket(self, protocol: str) -> Record | None:
        """By its protocol, or else by that protocol's digits, if they fit only one that this audience may see."""
        key = protocol_key(protocol)
        if (exact := await self._find(TICKETS, protocol=key)) or not key.isdecimal():
            return exact
        visible, lead_id = await self._visible(TICKETS), await self.lead_id()
        if not visible or (self.is_end_user and not lead_id):
            return None
        found = await self._store.only_ticket_with(visible.collection, key, lead_id)
        return visible.shown([found])[0] if found else None

    async def leads_with(self, written: str) -> list[Record]:
        """The first few leads that have this vouched contact. An end user finds only themselves."""
        possible = readings(written, self._customer.locale)
        if self.is_end_user:
            lead_id = await self.lead_id()
            is_theirs = any(each in possible for each in await self._own_contacts(lead_id))
            return [lead] if is_theirs and lead_id and (lead := await self._find(LEADS, id=lead_id)) else []
        ids = await self._store.identity.leads_with(self._customer.id, possible)
        return [lead for id in ids if (lead := await self._find(LEADS, id=id))]

    async def own_emails(self) -> list[str]:
        """The end user's vouched addresses, in lower case, the caller's first. The operator has none."""
        contacts = await self._own_contacts(await self.lead_id())
        return list(dict.fromkeys(each.value for each in contacts if each.kind == "email"))

    async def who(self) -> Json | None:
        """What is known for sure of the end user, and so nothing that they typed. None for the operator."""
        if not self.is_end_user:
            return None
        lead_id = await self.lead_id()
        leads = (await self._store.collections.all(self._customer))[LEADS]
        lead = await self._store.find(leads, id=lead_id) if lead_id else None
        contacts = {each.kind: each.value for each in reversed(await self._own_contacts(lead_id))}
        return {
            "ref": self._audience.ref,
            "channel_id": self._audience.channel_id or None,
            "lead_id": lead_id,
            "lead_external_id": lead.external_id if lead else None,
            **{kind: contacts.get(kind) for kind in KINDS},
        }

    async def is_vouched(self, address: str) -> bool:
        """Whether it is a vouched e-mail address: of any lead for the operator, and their own for an end user."""
        if not (email := contact("email", address, self._customer.locale)):
            return False
        if self.is_end_user:
            return email.value in await self.own_emails()
        return bool(await self._store.identity.leads_with(self._customer.id, [email]))

    async def _own_contacts(self, lead_id: str | None) -> list[Contact]:
        return vouched(self._audience) + ((await self._store.identity.contacts_of(lead_id))[lead_id] if lead_id else [])

    async def _visible(self, name: str) -> VisibleCollection | None:
        return next((each for each in await self.collections() if each.name == name), None)

    async def _find(self, name: str, **columns: Value) -> Record | None:
        visible = await self._visible(name)
        record = await self._reachable(visible, **columns) if visible else None
        return visible.shown([record])[0] if visible and record else None

    async def _whole(self, visible: VisibleCollection, id: str) -> Record:
        if record := await self._reachable(visible, id=id):
            return record
        raise NotFound(f"no such record in {visible.name}")

    async def _reachable(self, visible: VisibleCollection, **columns: Value) -> Record | None:
        """With all its fields, if this audience may see it at all."""
        must_own = self.is_end_user and visible.collection.end_user_access == "own"
        lead_id = await self.lead_id() if must_own else None
        record = await self._store.find(visible.collection, **columns)
        return None if must_own and not (record and lead_id and record.lead_id == lead_id) else record


async def equal_to(view: RecordsView, name: str, wanted: Json, limit: int) -> list[Record]:
    """The oldest records that have these values, whatever the case of a text."""
    visible = await view.collection(name)
    wanted = visible.as_declared(wanted)
    owner = str(wanted.pop("lead_id")) if "lead_id" in wanted and not view.is_end_user else None
    if owner == "":
        return []
    unseen = sorted(wanted.keys() - {"id", *visible.readable})
    # Each costs a search, so the first that no record holds ends them.
    while unseen and visible.shows_undeclared and await view.oldest(visible, Filter({}, (unseen[0],)), 1, owner):
        del unseen[0]
    if unseen:  # "None found" would be a wrong answer to a misspelt field.
        named = unseen[0] if visible.shows_undeclared else ", ".join(unseen)
        raise Invalid(f"data: cannot filter by {named}; use {', '.join(visible.readable)}")
    return await view.oldest(visible, Filter(wanted), limit, owner)
