"""Erasing one person everywhere."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from atende_engine.clock import Clock, timestamp
from atende_engine.privacy.mentions import Mentions
from atende_engine.privacy.people import People, Person, Subject
from atende_engine.privacy.removal import Removal
from atende_engine.privacy.scanning import scan
from atende_engine.privacy.traces import Traces
from atende_engine.queries.queries import Queries
from atende_engine.records.collections import LEADS
from atende_engine.records.record import Record
from atende_engine.records.records import retrying
from atende_engine.records.store import RecordStore
from atende_engine.storage.database import Database, Row, Statement
from atende_engine.tenancy.customers import Customer

PASSES = 3
"""What they were doing during one pass is found by the next."""
WAIT_SECONDS = 10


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

    async def erase(self, customer: Customer, subject: Subject) -> Erased:
        """It goes on if its caller leaves."""
        return await asyncio.shield(self._erase(customer, subject))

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
        erased.operator_runs += await first.remove()
        erased.records_left = await first.in_records(await self.store.collections.all(customer))
        await self.db.scrub()
        return erased

    async def _mentions(self, customer: Customer, person: Person) -> Mentions:
        own = {record.id for record in person.records}

        def others_name(row: Row) -> str | None:
            return None if row["id"] in own else str(Record.model_validate_json(row["body"]).data.get("name") or "")

        leads = ("records", "customer_id = ? AND collection = ?", customer.id, LEADS)
        names = [*person.others_names, *(await scan(self.db, others_name, *leads) if person.names else ())]
        query = "SELECT text FROM messages WHERE conversation_id = ? AND role = 'user'"
        said = [row["text"] for each in person.conversations for row in await self.db.fetch(query, each.id)]
        return Mentions(self.db, self.removal, customer.id, await asyncio.to_thread(Traces, person, said, names))

    async def _remove(self, customer: Customer, person: Person, erased: Erased) -> None:
        await self.db.commit(Statement("DELETE FROM followups WHERE id = ?", [(each.id,) for each in person.followups]))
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
        await self.db.commit(*statements)

    async def _await_runs(self, customer: Customer) -> None:
        """An operator's run may have read them just before they went, and not have stored that yet."""
        query = (
            "SELECT id FROM runs WHERE lease_until <> '' AND lease_until > ? AND customer_id = ?"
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
