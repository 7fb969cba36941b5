"""Taking away runs, turns and conversations, while what keeps a repeated request from running again stays."""

from collections.abc import Sequence
from dataclasses import dataclass

from atende_engine.core.errors import Conflict
from atende_engine.privacy.run_owners import NOBODYS
from atende_engine.privacy.scanning import PAGE
from atende_engine.records.records import retrying
from atende_engine.runs.run import Failure, Run
from atende_engine.runs.task import Task
from atende_engine.storage.database import Database, Row, Statement, places, sql
from atende_engine.tenancy.tombstones import Tombstones

FENCE = 1_000_000
"""A blanked run's revision jumps by this, past any that a worker holds, so that worker can commit nothing more."""

_TURNS = """SELECT conversation_id, input_id, customer_id, channel_id, key
    FROM turns JOIN conversations ON conversations.id = conversation_id"""

_END_OF_TIME = "9999"
_FILES_AT_ONCE = 2
_KEPT = {"id", "customer_id", "created_at", "updated_at", "default_language", "max_continuations", "metrics"}


@dataclass(frozen=True)
class Removal:
    db: Database
    tombstones: Tombstones

    async def blank_runs(self, customer_id: str, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), PAGE):
            batch = ids[start : start + PAGE]
            rows = await self.db.fetch(f"SELECT body FROM runs WHERE id IN ({places(batch)})", *batch)
            runs = [Run.model_validate_json(row["body"]) for row in rows]
            said = [(run.id, run.conversation_id) for run in runs if run.conversation_id and not run.end_user]
            await self.db.commit(
                customer_id,
                Statement(
                    f"UPDATE runs SET {NOBODYS}, revision = ?, lease_until = '', body = ? WHERE id = ?",
                    [
                        (int(run.revision), int(run.revision), run.model_dump_json(), run.id)
                        for run in map(_blank, runs)
                    ],
                ),
                Statement("DELETE FROM steps WHERE run_id = ?", [(id,) for id in batch]),
                Statement("DELETE FROM messages WHERE run_id = ? AND conversation_id = ?", said),
                Statement("DELETE FROM files WHERE customer_id = ? AND run_id = ?", [(customer_id, i) for i in batch]),
                await self.key_tombstones(customer_id, batch),
            )

    async def delete_conversation(self, customer_id: str, id: str) -> None:
        """Its messages, session, turns, approvals and follow-ups go with it."""

        async def attempt() -> None:
            turns = await self.db.fetch(f"{_TURNS} WHERE conversation_id = ?", id)
            if await self.db.fetch("SELECT id FROM conversations WHERE customer_id = ? AND id = ?", customer_id, id):
                delete = sql(
                    "DELETE FROM conversations WHERE id = ?"
                    " AND (SELECT COUNT(*) FROM turns WHERE conversation_id = ?) = ?",
                    *(id, id, len(turns)),
                )
                await self.db.commit(
                    customer_id, self._input_tombstones(turns), delete.or_raise(Conflict("a turn has just begun"))
                )

        await self.delete_history(customer_id, id, _END_OF_TIME)
        await retrying(attempt)

    async def delete_history(self, customer_id: str, conversation_id: str, before: str) -> None:
        """What a conversation can have much of, in small commits."""
        query = f"{_TURNS} WHERE conversation_id = ? AND turns.created_at < ? LIMIT {PAGE}"
        while turns := await self.db.fetch(query, conversation_id, before):
            keys = [(conversation_id, turn["input_id"]) for turn in turns]
            delete = Statement("DELETE FROM turns WHERE conversation_id = ? AND input_id = ?", keys)
            await self.db.commit(customer_id, self._input_tombstones(turns), delete)
        await self.delete_rows(customer_id, "inbox", "conversation_id = ? AND received_at < ?", conversation_id, before)
        for table in ("attachments", "messages", "conversation_events"):
            await self.delete_rows(
                customer_id, table, "conversation_id = ? AND created_at < ?", conversation_id, before
            )

    async def delete_rows(self, customer_id: str, table: str, where: str, *args: str) -> None:
        limit = _FILES_AT_ONCE if table == "attachments" else PAGE
        while rows := await self.db.fetch(f"SELECT id FROM {table} WHERE {where} LIMIT {limit}", *args):
            await self.db.commit(
                customer_id, Statement(f"DELETE FROM {table} WHERE id = ?", [(row["id"],) for row in rows])
            )

    async def key_tombstones(self, customer_id: str, run_ids: Sequence[str]) -> Statement:
        rows = await self.db.fetch(
            "SELECT request_key FROM request_keys"
            f" WHERE customer_id = ? AND fingerprint <> '' AND run_id IN ({places(run_ids)})",
            *(customer_id, *run_ids),
        )
        return Statement(
            "UPDATE request_keys SET request_key = ?, fingerprint = '' WHERE customer_id = ? AND request_key = ?",
            [(self.tombstones.key(customer_id, row["request_key"]), customer_id, row["request_key"]) for row in rows],
        )

    def _input_tombstones(self, turns: Sequence[Row]) -> Statement:
        """For rows of `_TURNS`."""
        rows = [
            (
                self.tombstones.input(row["customer_id"], row["channel_id"], row["key"], row["input_id"]),
                row["customer_id"],
            )
            for row in turns
        ]
        return Statement("INSERT INTO spent_inputs (digest, customer_id) VALUES (?, ?) ON CONFLICT DO NOTHING", rows)


def _blank(run: Run) -> Run:
    return Run(
        **run.model_dump(include=_KEPT),
        revision=str(int(run.revision) + FENCE),
        end_user=None,
        task=Task(instructions=None),
        has_fixed_plan=True,
        status="failed",
        failure=Failure(code="erased", message="the run held personal data that has been erased"),
    )
