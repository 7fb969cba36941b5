"""A run's changes to records: checked for its audience, said in its language, and staged."""

from collections.abc import Awaitable, Sequence
from typing import NamedTuple, Protocol
from uuid import uuid4

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.errors import Forbidden, Invalid
from atende_engine.core.language import Language
from atende_engine.core.types import Json
from atende_engine.records import summaries
from atende_engine.records.collections import LEADS, TICKETS
from atende_engine.records.display import Display
from atende_engine.records.identity import binding
from atende_engine.records.record import Record
from atende_engine.records.store import RecordStore
from atende_engine.records.view import RecordsView
from atende_engine.records.visible import VisibleCollection
from atende_engine.storage.database import Statement
from atende_engine.tenancy.audience import Audience


class Write(NamedTuple):
    """One record that a step changes, with all its fields."""

    visible: VisibleCollection
    before: Record | None
    after: Record | None
    is_on_the_side: bool = False
    """Whether it only follows from the change that was asked for."""


class Writer(Protocol):
    """The step that a change belongs to."""

    @property
    def audience(self) -> Audience: ...
    @property
    def language(self) -> Language: ...
    @property
    def may_ask(self) -> bool: ...
    @property
    def staged(self) -> list[Statement]: ...
    def about_to(
        self, summary: str, *, risky: bool = False, own_lead: bool = False, writes: Sequence[Write] = ()
    ) -> Awaitable[None]: ...


class RunRecords(RecordsView):
    """A change calls `about_to` itself, so a step makes one. It returns the record as the audience will see it."""

    def __init__(self, store: RecordStore, run: Writer) -> None:
        super().__init__(store, run.audience)
        self._run = run

    async def create(
        self, name: str, data: Json, *, person: Audience | None = None, typed: bool = False, risky: bool = False
    ) -> Record:
        """An end user owns what they create, and has one lead. The operator names a `person`, or `lead_id` in `data`.

        `typed` says that an end user wrote the values, so that contacts among them stay plain data whoever saves them.
        """
        return await self._write(await self.collection(name), None, data, person, typed=typed, risky=risky)

    async def update(
        self, name: str, id: str | None, data: Json, *, typed: bool = False, risky: bool = False
    ) -> Record:
        """Set these fields, or remove those that are None. With no id, in the end user's own lead."""
        visible = await self.collection(name)
        id = id or str(data.get("id") or "")
        if not id and not (self.is_end_user and visible.name == LEADS):
            raise Invalid("recordId: required; find the record first")
        before = await self._whole(visible, id) if id else None
        if before and data.get("id") == id:
            # A whole record handed back sets, and vouches for, only what was changed in it.
            seen = visible.shown([before])[0]
            if not (data := _differing(data, seen.flat)):
                return seen
        return await self._write(visible, before, data, None, typed=typed, risky=risky)

    async def unwritten(self, name: str, written: Json, data: Json) -> Json:
        """What `data` adds to a record that this run wrote, given flat as that write returned it."""
        visible = await self.collection(name)
        held, data = (await self._whole(visible, written["id"])).data | written, visible.as_declared(data)
        if visible.name == TICKETS and f"\n{data.get('notes')}\n" in f"\n{held.get('notes', '')}\n":
            data.pop("notes", None)
        return _differing(data, held)

    async def person_in(self, conversation: Conversation | None) -> Audience | None:
        """The end user who asks, or else the one whose conversation the operator is in."""
        if self.is_end_user:
            return self._audience
        return conversation.owner(self._customer) if conversation else None

    async def lead_of(self, person: Audience) -> Record | None:
        lead_id = (await self._store.identity.match(person)).lead_id
        return await self._find(LEADS, id=lead_id) if lead_id else None

    async def delete(self, name: str, id: str) -> Record:
        if self.is_end_user:
            raise Forbidden("an end user may not delete a record; to cancel it, update a field such as its status")
        visible = await self.collection(name)
        record = await self._whole(visible, id)
        statements = await self._store.deleting(self._customer, visible.collection, record)
        writes = [Write(visible, record, None)]
        for other in await self.collections() if visible.name == LEADS else ():
            if other.name != LEADS:  # The lead's records lose their owner.
                async for page in self._store.scan(other.collection, record.id):
                    writes += (Write(other, owned, owned, is_on_the_side=True) for owned in page)
        await self._run.about_to(summaries.deleting(visible, record, self._display), writes=writes)
        self._run.staged.extend(statements)
        return record

    async def _write(
        self,
        visible: VisibleCollection,
        before: Record | None,
        data: Json,
        person: Audience | None,
        *,
        typed: bool,
        risky: bool,
    ) -> Record:
        data = self._permitted(visible, data)
        owner = before.lead_id if before else None
        statements: list[Statement] = []
        named_owner, new_lead = None, None
        if person := self._audience if self.is_end_user else person:
            lead, new_lead, statements = await self._end_users_lead(person)
            owner, before = lead.id, lead if visible.name == LEADS else before
        elif lead_id := data.pop("lead_id", None):
            named_owner = await self.get(LEADS, str(lead_id))
            owner = named_owner.id
        # Only a caller's own plan replaces the notes: a model cannot be trusted to carry the old ones over.
        adds_note = visible.name == TICKETS and "notes" in data and (self.is_end_user or self._run.may_ask)
        fields = (before.data if before else {}) | data
        if adds_note and before:
            if not isinstance(data["notes"], str | None):
                raise Invalid("data.notes: a note must be text")
            fields["notes"] = "\n".join(str(part) for part in (before.data.get("notes"), data["notes"]) if part)
        external_id = before.external_id if before else None
        after = self._store.draft(self._customer, visible.collection, before, fields, owner, external_id)
        vouched = not (person or typed)
        statements += await self._store.saving(
            self._customer, visible.collection, before, after, vouched=vouched, named=data, by_end_user=self.is_end_user
        )
        seen = visible.shown([before])[0] if before else None
        summary = summaries.writing(visible, seen, data, named_owner, self._display, adds_note=adds_note)
        if new_lead and visible.name == LEADS:
            writes = [Write(visible, None, after)]
        else:
            writes = [Write(visible, before, after), *filter(None, [new_lead])]
        own_lead = self.is_end_user and visible.name == LEADS
        await self._run.about_to(summary, risky=risky, own_lead=own_lead, writes=writes)
        self._run.staged.extend(statements)
        return visible.shown([after])[0]

    @property
    def _display(self) -> Display:
        return Display.of(self._customer, self._run.language)

    def _permitted(self, visible: VisibleCollection, data: Json) -> Json:
        data, writable = visible.as_declared(data), visible.writable
        if self.is_end_user and not writable:
            raise Forbidden(f"an end user may not write to {visible.name}")
        if not data:
            raise Invalid(f"give at least one field of {visible.name}: {', '.join(writable)}")
        if self.is_end_user and (closed := [name for name in data if name not in writable]):
            # A model that only got a name wrong may plan again.
            is_slip = self._run.may_ask and not any(name in visible.collection.rules.fields for name in closed)
            refusal = Invalid if is_slip else Forbidden
            raise refusal(f"an end user may not set {', '.join(closed)}; only {', '.join(writable)}")
        return data

    async def _end_users_lead(self, person: Audience) -> tuple[Record, Write | None, list[Statement]]:
        """Their whole lead, its making if it is new, and the statements that make it and tie them to it."""
        leads = await self._store.collections.get(self._customer, LEADS)
        match = await self._store.identity.match(person)
        if match.lead_id and (lead := await self._store.find(leads, id=match.lead_id)):
            return lead, None, binding(person, match, lead.id)
        known = {name: value for name, value in person.end_user or () if value and name != "ref"}
        lead = Record.new_lead(self._customer.id, str(uuid4()), self._store.now, known)
        making = await self._store.saving(self._customer, leads, None, lead, vouched=False)
        made = Write(VisibleCollection(leads, self.is_end_user), None, lead, is_on_the_side=True)
        return lead, made, making + binding(person, match, lead.id)


def _differing(data: Json, held: Json) -> Json:
    return {name: value for name, value in data.items() if name not in held or held[name] != value}
