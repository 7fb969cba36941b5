"""Where runs are stored, and the lease that gives each one worker at a time.

A run's revision is its fencing token: every save is a compare-and-swap on it, and taking a run up is a save. So a
worker that lost its run can commit nothing more, and of two that take one up together, one wins.
"""

import asyncio
import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict, NotFound
from atende_engine.runs.requests import RunRequest
from atende_engine.runs.run import Run, upgraded_step
from atende_engine.runs.task import Step
from atende_engine.storage.database import NO_CUSTOMER, Database, Statement, sql
from atende_engine.storage.leases import Leases
from atende_engine.storage.tables import Page, Paging, Table
from atende_engine.tenancy.tombstones import Tombstones

_RELEASED = "0"
"""A lease that lapsed before any time. A run that is not running has none: the empty text."""

MAX_EARLIER_STEPS = 200
_MAX_EARLIER_MESSAGES = 2000
_MAX_READ_CHARACTERS = 100_000
_OF_AN_EFFECT = '%"summary":"%'


class RunInProgress(Conflict):
    code = "run_in_progress"

    def __init__(self) -> None:
        super().__init__("the run is in progress; ask again when it has stopped")


class NoSuchRun(NotFound):
    def __init__(self) -> None:
        super().__init__("no such run")


class Journal:
    def __init__(self, db: Database, clock: Clock, tombstones: Tombstones, leases: Leases) -> None:
        self._tombstones = tombstones
        self.leases = leases
        self.is_shared = not db.exclusive
        self._db = db
        self._clock = clock
        self._table = Table(db, clock, "runs", Run, columns=["lease_until"])

    def new(self, customer_id: str, fields: Mapping[str, Any]) -> Run:
        run = self._table.new(customer_id, {**fields, "lease_until": self.leases.end()})
        run.task.asked_at, run.round.is_planned = run.created_at, run.has_fixed_plan
        return run

    async def create(self, run: Run, *also: Statement) -> None:
        await self._db.commit(run.customer_id, self._table.insert(run), *also)

    async def save(self, run: Run, *also: Statement) -> None:
        """Commit the run, its newly finished steps and `also`, as one."""
        lease = self.leases.end() if run.status == "running" else ""
        saved = self._table.revised(run, lease_until=lease, stored_steps=len(run.finished))
        steps = [(run.id, at, step.model_dump_json()) for at, step in enumerate(run.finished) if at >= run.stored_steps]
        await self._db.commit(
            run.customer_id,
            self._table.update(saved).or_raise(RunInProgress()),
            *([Statement("INSERT INTO steps (run_id, position, body) VALUES (?, ?, ?)", steps)] if steps else []),
            *also,
        )
        run.revision, run.updated_at = saved.revision, saved.updated_at
        run.stored_steps, run.lease_until = saved.stored_steps, lease

    def saving_paused(self, run: Run) -> Statement:
        """Stores a change to a run that was paused when it was loaded, unless it has gone on since."""
        return self._table.update(self._table.revised(run))._replace(refusal=None)

    def going_back(self, earlier: Run, now: Run) -> tuple[Run, list[Statement]]:
        """Makes a run what it was, at a new revision. What it has cost since, and its log, stay."""
        run = self._table.revised(
            earlier.model_copy(update={"revision": now.revision}), metrics=now.metrics, audit=now.audit
        )
        forget = sql("DELETE FROM steps WHERE run_id = ? AND position >= ?", run.id, run.stored_steps)
        return run, [self._table.update(run).or_raise(RunInProgress()), forget]

    async def load(self, customer_id: str, id: str) -> Run:
        rows = await self._db.fetch("SELECT * FROM runs WHERE customer_id = ? AND id = ?", customer_id, id)
        if not rows:
            raise NoSuchRun
        run = Run.model_validate_json(rows[0]["body"])
        run.lease_until = rows[0]["lease_until"]
        steps = await self._db.fetch(
            "SELECT body FROM steps WHERE run_id = ? AND position < ? ORDER BY position", id, run.stored_steps
        )
        run.finished = [Step.model_validate(upgraded_step(json.loads(row["body"]))) for row in steps]
        return run

    async def earlier_steps(self, run: Run) -> list[Step]:
        """The latest of its conversation's other runs, oldest first. Effects are the last to be left out."""
        if not run.conversation_id:
            return []
        rows = await self._db.fetch(
            """SELECT run_id, position, body FROM steps WHERE run_id <> ? AND run_id IN (
                SELECT run_id FROM messages WHERE conversation_id = ? ORDER BY position DESC LIMIT ?
            ) AND (length(body) <= ? OR body LIKE ?) ORDER BY body LIKE ? DESC, run_id DESC, position DESC LIMIT ?""",
            *(run.id, run.conversation_id, _MAX_EARLIER_MESSAGES),
            *(_MAX_READ_CHARACTERS, _OF_AN_EFFECT, _OF_AN_EFFECT, MAX_EARLIER_STEPS),
        )
        in_order = sorted(rows, key=lambda row: (row["run_id"], row["position"]))
        return [Step.model_validate_json(row["body"]) for row in in_order]

    async def page(self, customer_id: str, paging: Paging) -> Page[Run]:
        """The runs without their steps, but for those that say they are running, whose lease has to be read."""
        page = await self._table.page(customer_id, paging, newest_first=True)
        page.data = [await self.load(customer_id, run.id) if run.status == "running" else run for run in page.data]
        return page

    def is_leased(self, run: Run) -> bool:
        return run.lease_until > timestamp(self._clock())

    def check_held(self, run: Run) -> None:
        """Stop a worker that was frozen past its lease, whether or not another has taken its run yet."""
        if self.is_shared and not self.is_leased(run):
            raise RunInProgress

    async def renew(self, runs: Collection[Run]) -> None:
        now, lease = timestamp(self._clock()), self.leases.end()
        held = [run for run in runs if run.lease_until > now]
        renewals = asyncio.gather(*(self._renew(run, lease) for run in held))
        with suppress(TimeoutError):  # A slow one goes on alone, or it would keep other customers' next renewals back.
            await asyncio.wait_for(asyncio.shield(renewals), self.leases.length.total_seconds() / 6)

    async def _renew(self, run: Run, lease: str) -> None:
        await self._db.commit(run.customer_id, self.leases.renewal("runs", "id = ?", [run.id]))
        if run.lease_until > timestamp(self._clock()):
            run.lease_until = max(run.lease_until, lease)

    async def release(self, runs: Collection[Run]) -> None:
        release = "UPDATE runs SET lease_until = ? WHERE id = ? AND revision = ? AND lease_until <> ''"
        await asyncio.gather(
            *(self._db.commit(run.customer_id, sql(release, _RELEASED, run.id, int(run.revision))) for run in runs)
        )

    async def release_all(self) -> None:
        await self._db.commit(NO_CUSTOMER, sql("UPDATE runs SET lease_until = ? WHERE lease_until <> ''", _RELEASED))

    async def running(self) -> set[str]:
        return {row["id"] for row in await self._db.fetch("SELECT id FROM runs WHERE lease_until <> ''")}

    async def abandoned(self) -> list[tuple[str, str]]:
        """The customer and the id of each run whose lease has lapsed."""
        query = "SELECT customer_id, id FROM runs WHERE lease_until <> '' AND lease_until <= ?"
        rows = await self._db.fetch(query, timestamp(self._clock()))
        await self._db.refresh()  # No call starts their recovery, and it must obey the configuration as it is now.
        return [(row["customer_id"], row["id"]) for row in rows]

    def remember(self, request: RunRequest, run: Run) -> list[Statement]:
        """Tie the request's key, if it has one, to the run."""
        if not request.request_key:
            return []
        insert = sql(
            "INSERT INTO request_keys (customer_id, request_key, fingerprint, run_id) SELECT ?, ?, ?, ?"
            " WHERE NOT EXISTS (SELECT 1 FROM request_keys WHERE customer_id = ? AND request_key = ?)",
            *(run.customer_id, request.request_key, _fingerprint(request), run.id),
            *(run.customer_id, self._tombstones.key(run.customer_id, request.request_key)),
        )
        return [insert.or_raise(_key_reused())]

    async def recall(self, customer_id: str, request: RunRequest) -> str | None:
        """The id of the run that this very request already went to."""
        if not request.request_key:
            return None
        rows = await self._db.fetch(
            "SELECT * FROM request_keys WHERE customer_id = ? AND request_key IN (?, ?)",
            *(customer_id, request.request_key, self._tombstones.key(customer_id, request.request_key)),
        )
        if rows and rows[0]["fingerprint"] not in ("", _fingerprint(request)):  # A tombstone has none.
            raise _key_reused()
        return rows[0]["run_id"] if rows else None


def _fingerprint(request: RunRequest) -> str:
    return hashlib.sha256(json.dumps(request.model_dump(exclude_defaults=True), sort_keys=True).encode()).hexdigest()


def _key_reused() -> Conflict:
    return Conflict("requestKey: already used for a different request", code="request_key_reused")
