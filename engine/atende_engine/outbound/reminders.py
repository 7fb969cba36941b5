"""Reminders: follow-ups that a collection's settings make for its records, and that move and end with them."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import NAMESPACE_OID, uuid5

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.language import language_of
from atende_engine.outbound.followups import Followups
from atende_engine.outbound.owners import latest_conversation
from atende_engine.records.collections import Collection, Collections
from atende_engine.records.display import Display
from atende_engine.records.placeholders import filled, placeholders
from atende_engine.records.record import Change, Record
from atende_engine.records.values import is_exempt, moment
from atende_engine.storage.database import Database, Statement, Value
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.storage.tables import Table
from atende_engine.tenancy.customers import Customer, Customers

MAX_VALUE_CHARACTERS = 300
GRACE = timedelta(minutes=15)
"""How late any reminder may be, since one may be set for the very time that it is about."""

_JOB = "reminder"
_DROP = "DELETE FROM followups WHERE record_id = ? AND status = 'scheduled'"
# One that has fired or was cancelled keeps its row, and so is not made again.
_INSERT = """INSERT INTO followups (id, customer_id, revision, created_at, body, status, record_id)
    VALUES (?, ?, 1, ?, ?, 'scheduled', ?) ON CONFLICT (id) DO NOTHING"""


class Due(NamedTuple):
    at: datetime
    message: str
    is_for_owner: bool
    too_late_at: datetime


def reminders_of(record: Record | None, collection: Collection, display: Display) -> dict[str, Due]:
    """Past ones too. An id stands for the record, the setting and the time, so it outlasts any other change."""
    if not record:
        return {}

    def value_of(name: str) -> str:
        value, field = record.data.get(name), collection.rules.fields.get(name, {})
        return "" if value in (None, "") else display.bare(value, name, field)[:MAX_VALUE_CHARACTERS]

    found: dict[str, Due] = {}
    for index, reminder in enumerate(collection.reminders):
        if (start := moment(record.data.get(reminder.field))) and not is_exempt(reminder.unless, record):
            start = start.replace(tzinfo=start.tzinfo or display.zone).astimezone(UTC)
            at = start - timedelta(hours=reminder.hours_before)
            when = (reminder.field, reminder.hours_before)
            twins = sum((each.field, each.hours_before) == when for each in collection.reminders[:index])
            id = uuid5(NAMESPACE_OID, f"{record.id} {when} {twins} {timestamp(at)}")
            is_for_owner = collection.end_user_access != "none" or not placeholders(reminder.message)
            found[str(id)] = Due(at, filled(reminder.message, value_of), is_for_owner, max(start, at + GRACE))
    return found


class Reminders:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        jobs: Jobs,
        customers: Customers,
        followups: Followups,
    ) -> None:
        self._db = db
        self._clock = clock
        self._jobs = jobs
        self._customers = customers
        self._followups = followups
        self._collections = Collections(db, clock)
        self._records = Table(db, clock, "records", Record)
        jobs.handle(_JOB, self._fire, at_once=10)

    async def following(self, customer: Customer, collection: Collection, changes: Sequence[Change]) -> list[Statement]:
        """To commit after the records are written. It reads nothing, so it cannot be behind a reminder that fires."""
        return await asyncio.to_thread(self._following, collection, changes, _display(customer))

    def _following(self, collection: Collection, changes: Sequence[Change], display: Display) -> list[Statement]:
        now, places = self._clock(), len(collection.reminders) + 1
        dropped: list[Sequence[Value]] = []
        made: list[Sequence[Value]] = []
        jobs: list[Statement] = []
        for before, after in changes:
            old, new = reminders_of(before, collection, display), reminders_of(after, collection, display)
            if not after or (before and old == new):
                continue
            # One that is due and has yet to fire stays; none is made for a time that has passed.
            passed = [id for id, due in new.items() if due.at <= now]
            dropped.append((after.id, *passed, *[""] * (places - len(passed))))
            for id in (id for id in new if id not in passed):
                fields = {"id": id, "collection": collection.name, "record_id": after.id}
                fields |= {"message": new[id].message, "at": timestamp(new[id].at)}
                followup = self._followups.table.new(after.customer_id, fields | {"is_for_owner": new[id].is_for_owner})
                made.append((id, after.customer_id, followup.created_at, followup.model_dump_json(), after.id))
                jobs += [] if id in old else [self._jobs.enqueue(_JOB, after.customer_id, id, at=new[id].at)]
        drop = f"{_DROP} AND id NOT IN ({', '.join('?' * places)})"
        enqueue = [jobs[0]._replace(rows=[row for job in jobs for row in job.rows])] if jobs else []
        return [Statement(drop, dropped), Statement(_INSERT, made), *enqueue]

    async def _fire(self, job: Job) -> None:
        followup = await self._followups.table.find(job.customer_id, id=job.subject, status="scheduled")
        if not (followup and (record := await self._records.find(job.customer_id, id=followup.record_id))):
            return
        customer = await self._customers.get(job.customer_id)
        if not (collection := (await self._collections.all(customer)).get(record.collection)):
            return
        # The words and the owner come from one reading of the record, so nobody is told of another's.
        due = reminders_of(record, collection, _display(customer)).get(followup.id)
        if not due or due.too_late_at <= self._clock():
            await self._followups.cancel(customer.id, followup.id)
            return
        followup = followup.model_copy(update={"message": due.message})
        owner = record.lead_id if due.is_for_owner else None
        conversation = await latest_conversation(self._db, customer, owner) if owner else None
        said = await self._followups.saying(conversation, followup) if conversation else []
        await self._db.commit(
            job.customer_id, *await self._followups.firing(followup.within(conversation), is_said=bool(said)), *said
        )


def _display(customer: Customer) -> Display:
    return Display.of(customer, language_of(customer.locale))
