"""Erasing one person everywhere, also from what the operator asked, was told and scheduled."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from atende_engine.core.clock import Clock, timestamp
from atende_engine.privacy.people import People, Person, Subject
from atende_engine.privacy.removal import Removal
from atende_engine.privacy.run_owners import note_runs
from atende_engine.privacy.scanning import pages, picked, scan
from atende_engine.privacy.traces import Traces, has_a_lone_name
from atende_engine.records.collections import LEADS
from atende_engine.records.importing.pending import PendingImports
from atende_engine.records.record import Record
from atende_engine.records.records import retrying
from atende_engine.records.store import RecordStore
from atende_engine.sql.queries import Queries
from atende_engine.storage.database import Database, Row, Statement
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.tenancy.customers import Customer, Customers
from atende_engine.tenancy.deletions import Deletions

PASSES = 3
"""What they were doing during one pass is found by the next."""
WAIT_SECONDS = 10
SCRUB_JOB = "scrub"
SCRUB_AFTER = timedelta(minutes=1)


@dataclass(frozen=True)
class Mentions:
    db: Database
    removal: Removal
    customer_id: str
    traces: Traces

    async def remove(self) -> int:
        """How many runs it blanked."""
        mine = ("customer_id = ?", self.customer_id)
        blanked = 0
        async for rows in pages(self.db, "runs", "customer_id = ? AND is_operators = 1", self.customer_id):
            ids = await self._runs_among(rows)
            await self.removal.blank_runs(self.customer_id, ids)
            blanked += len(ids)
        async for rows in pages(self.db, "conversations", "customer_id = ? AND ref IS NULL", self.customer_id):
            for row in rows:
                await self._from_conversation(row)
        await self._delete("followups", await scan(self.db, self._followup, "followups", *mine))
        await self._delete("imports", await scan(self.db, partial(self._id_by, "filename"), "imports", *mine))
        hooked = "webhook_id IN (SELECT id FROM webhooks WHERE customer_id = ?)"
        await self._delete("deliveries", await scan(self.db, self._event, "deliveries", hooked, self.customer_id))
        return blanked

    async def in_records(self, collections: Iterable[str]) -> list[str]:
        """As `collection/id`. They may be about somebody else as well, so they are the operator's to judge."""

        def holding(row: Row) -> str | None:
            return f"{row['collection']}/{row['id']}" if self.traces.are_in_json(row["body"]) else None

        where = "customer_id = ? AND collection = ?"
        return [
            each
            for name in collections
            for each in await scan(self.db, holding, "records", where, self.customer_id, name)
        ]

    async def _runs_among(self, runs: Sequence[Row]) -> list[str]:
        ids = [run["id"] for run in runs]
        steps = await self.db.fetch(f"SELECT * FROM steps WHERE run_id IN ({', '.join('?' * len(ids))})", *ids)
        bodies = defaultdict(list)
        for step in steps:
            bodies[step["run_id"]].append(step["body"])

        def holding(run: Row) -> str | None:
            rest = json.dumps(json.loads(run["body"]) | {"id": ""})  # One that is blank already still has its id.
            return run["id"] if any(map(self.traces.are_in_json, [rest, *bodies[run["id"]]])) else None

        return await picked(runs, holding)

    async def _from_conversation(self, row: Row) -> None:
        if self.traces.are_in(row["key"]):
            await self.removal.delete_conversation(self.customer_id, row["id"])
        else:
            holding = partial(self._id_by, "text")
            await self._delete("messages", await scan(self.db, holding, "messages", "conversation_id = ?", row["id"]))

    def _id_by(self, column: str, row: Row) -> str | None:
        return row["id"] if self.traces.are_in(row[column]) else None

    def _followup(self, row: Row) -> str | None:
        if row["record_id"] and row["status"] == "scheduled":  # It only repeats its record, which is left to judge.
            return None
        return row["id"] if not row["ref"] and self.traces.are_in_json(row["body"]) else None

    def _event(self, row: Row) -> str | None:
        data = json.loads(row["payload"])["data"]
        if data.get("operation") == "deleted":  # It holds an id alone, and tells the listener to delete its own copy.
            return None
        holds = self.traces.ids_are_in if data.get("ref") else self.traces.are_in_json
        return row["id"] if holds(row["payload"]) else None

    async def _delete(self, table: str, ids: Sequence[str]) -> None:
        if ids:
            await self.db.commit(
                self.customer_id, Statement(f"DELETE FROM {table} WHERE id = ?", [(id,) for id in ids])
            )


@dataclass
class Erased:
    records: int = 0
    conversations: int = 0
    runs: int = 0
    followups: int = 0
    operator_runs: int = 0
    records_left: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Erasure:
    db: Database
    clock: Clock
    people: People
    removal: Removal
    store: RecordStore
    queries: Queries
    imports: PendingImports
    jobs: Jobs
    customers: Customers

    async def erase(self, customer: Customer, subject: Subject) -> Erased:
        """It goes on if its caller leaves."""

        async def between_imports() -> Erased:
            async with self.imports.turn(customer):  # A row that waits would bring them back.
                later = self.jobs.wake(SCRUB_JOB, customer.id, customer.id, at=self.clock() + SCRUB_AFTER)
                await self.db.commit(customer.id, later)
                erased = await self._erase(customer, subject)
                await self.db.commit(customer.id, self.jobs.call_off(SCRUB_JOB, customer.id))
                return erased

        return await asyncio.shield(between_imports())

    async def scrub(self, job: Job) -> None:
        """For an erasure that failed or whose server died: once the person is not found, nobody may repeat it."""
        async with self.imports.turn(await self.customers.get(job.customer_id)):
            is_owed = await self.db.fetch("SELECT 1 FROM jobs WHERE id = ?", job.id)
        if is_owed:
            await self.db.scrub()

    async def _erase(self, customer: Customer, subject: Subject) -> Erased:
        erased, person = Erased(), await self.people.find(customer, subject)
        mentions = first = await self._mentions(customer, person)
        for _ in range(PASSES):
            if not person.is_stored:
                break
            # Mentions go first: were the server to die here, the person could still be found, to erase them again.
            erased.operator_runs += await mentions.remove()
            await self._remove(customer, person, erased)
            person = await self.people.find(customer, subject, person.users)
            mentions = await self._mentions(customer, person)
        self.queries.forget(customer.id)
        await self._await_runs(customer)
        await note_runs(self.db, customer)
        erased.operator_runs += await first.remove()
        erased.records_left = await first.in_records(await self.store.collections.all(customer))
        await Deletions(self.db).finish_collections(customer.id)  # Their rows are in no list, and may mention them.
        await self.db.scrub()
        return erased

    async def _mentions(self, customer: Customer, person: Person) -> Mentions:
        names = await self.people.others_names(customer, person) if has_a_lone_name(person) else []
        query = (
            "SELECT text FROM messages WHERE conversation_id = ? AND role = 'user'"
            " UNION ALL SELECT text FROM attachments WHERE conversation_id = ? AND text IS NOT NULL"
        )
        said = [row["text"] for each in person.conversations for row in await self.db.fetch(query, each.id, each.id)]
        return Mentions(self.db, self.removal, customer.id, await asyncio.to_thread(Traces, person, said, names))

    async def _remove(self, customer: Customer, person: Person, erased: Erased) -> None:
        await self.db.commit(
            customer.id, Statement("DELETE FROM followups WHERE id = ?", [(each.id,) for each in person.followups])
        )
        await self.removal.blank_runs(customer.id, person.run_ids)
        for conversation in person.conversations:
            await self.removal.delete_conversation(customer.id, conversation.id)
        await retrying(partial(self._delete_records, customer, person.records))
        erased.records += len(person.records)
        erased.conversations += len(person.conversations)
        erased.runs += len(person.run_ids)
        erased.followups += len(person.followups)

    async def _delete_records(self, customer: Customer, records: list[Record]) -> None:
        collections = await self.store.collections.all(customer)
        leads = [(record.id,) for record in records if record.collection == LEADS]
        statements = [Statement("DELETE FROM records WHERE lead_id = ?", leads)]
        for record in records:
            if collection := collections.get(record.collection):
                statements += await self.store.announcing(collection, "deleted", record.id)
        await self.db.commit(customer.id, *statements)

    async def _await_runs(self, customer: Customer) -> None:
        """An operator's run may have read them just before they went, and not have stored that yet."""
        query = (  # The `||` keeps the search to the small index of leased runs.
            "SELECT id FROM runs WHERE lease_until <> '' AND lease_until > ? AND customer_id || '' = ?"
            """ AND body LIKE '%"end_user":null%'"""
        )

        async def running() -> set[str]:
            return {row["id"] for row in await self.db.fetch(query, timestamp(self.clock()), customer.id)}

        waiting = await running()
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                while waiting:
                    await asyncio.sleep(0.1)
                    waiting &= await running()
