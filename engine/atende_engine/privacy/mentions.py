"""Removing a person from what the operator asked, was told and scheduled. Other end users' data is left alone."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from atende_engine.privacy.people import Origin
from atende_engine.privacy.removal import Removal
from atende_engine.privacy.scanning import pages, picked, scan
from atende_engine.privacy.traces import Traces
from atende_engine.storage.database import Database, Row, Statement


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
        async for rows in pages(self.db, "runs", *mine):
            ids = await self._runs_among(await picked(rows, _if_the_operators))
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
        if not runs:
            return []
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
        return row["id"] if not row["ref"] and self.traces.are_in_json(row["body"]) else None

    def _event(self, row: Row) -> str | None:
        data = json.loads(row["payload"])["data"]
        if data.get("operation") == "deleted":  # It holds an id alone, and tells the listener to delete its own copy.
            return None
        holds = self.traces.ids_are_in if data.get("ref") else self.traces.are_in_json
        return row["id"] if holds(row["payload"]) else None

    async def _delete(self, table: str, ids: Sequence[str]) -> None:
        if ids:
            await self.db.commit(Statement(f"DELETE FROM {table} WHERE id = ?", [(id,) for id in ids]))


def _if_the_operators(row: Row) -> Row | None:
    """An agent's test has a channel and no conversation."""
    run = Origin.model_validate_json(row["body"])
    return row if not run.end_user or (run.channel_id and not run.conversation_id) else None
