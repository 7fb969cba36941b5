"""Work to do later, kept in the database so that it survives a restart."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

import structlog

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import AtendeError
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.leases import Leases, LeaseTaken

POLL_SECONDS = 0.25
MAX_BACKOFF = timedelta(hours=1)

log = structlog.get_logger()


class Job(NamedTuple):
    id: str
    customer_id: str
    subject: str
    """The id of what the job is about. A job holds no data of its own, so there is nothing in it to erase."""
    attempts: int
    """How many times it has failed."""


Handler = Callable[[Job], Awaitable[None]]


class Jobs:
    """Runs each job at least once, and again with backoff for as long as its handler raises."""

    def __init__(self, db: Database, clock: Clock, leases: Leases | None = None) -> None:
        self.leases = leases or Leases(db, clock)
        self._running: set[asyncio.Task[None]] = set()
        self._is_draining = False
        self._db = db
        self._clock = clock
        self._kinds: dict[str, tuple[Handler, int]] = {}

    def handle(self, kind: str, handler: Handler, *, at_once: int = 1) -> None:
        self._kinds[kind] = handler, at_once

    def enqueue(self, kind: str, customer_id: str, subject: str, *, at: datetime | None = None) -> Statement:
        return sql(
            "INSERT INTO jobs (id, kind, customer_id, subject, due_at, attempts) VALUES (?, ?, ?, ?, ?, 0)",
            *(str(uuid4()), kind, customer_id, subject, timestamp(at or self._clock())),
        )

    async def work(self) -> None:
        """Run due jobs until cancelled. Each kind has its own lane, so a slow one holds up no other."""
        async with asyncio.TaskGroup() as lanes:
            for kind in self._kinds:
                lanes.create_task(self._work_on(kind))

    async def drain(self) -> None:
        """Start no more jobs, and wait for those that have begun."""
        self._is_draining = True
        if self._running:
            await asyncio.wait(self._running)

    async def _work_on(self, kind: str) -> None:
        handler, at_once = self._kinds[kind]
        running: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                running = {id: task for id, task in running.items() if not task.done()}
                for job in await self._due(kind, at_once):
                    if job.id not in running and len(running) < at_once and not self._is_draining:
                        running[job.id] = task = tasks.create_task(self._claim(kind, handler, job))
                        self._running.add(task)
                        task.add_done_callback(self._running.discard)
                if running:
                    await asyncio.wait(running.values(), timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                else:
                    await asyncio.sleep(POLL_SECONDS)

    async def _due(self, kind: str, limit: int) -> list[Job]:
        now = timestamp(self._clock())
        try:
            rows = await self._db.fetch(
                "SELECT * FROM jobs WHERE kind = ? AND due_at <= ? AND NOT EXISTS"
                " (SELECT 1 FROM leases WHERE name = jobs.id AND lease_until > ?) ORDER BY due_at LIMIT ?",
                *(kind, now, now, limit),
            )
        except AtendeError as error:
            log.error("jobs.unreadable", kind=kind, cause=error.message)
            return []
        return [Job(row["id"], row["customer_id"], row["subject"], row["attempts"]) for row in rows]

    async def _claim(self, kind: str, handler: Handler, job: Job) -> None:
        still_due = sql("UPDATE jobs SET attempts = attempts WHERE id = ? AND attempts = ?", job.id, job.attempts)
        try:
            async with self.leases.hold(job.id, still_due.or_raise(LeaseTaken()), wait_until=0):
                await self._attempt(kind, handler, job)
        except LeaseTaken:
            pass
        except AtendeError as error:
            log.warning("job.unclaimed", kind=kind, cause=error.message)
            await asyncio.sleep(POLL_SECONDS)

    async def _attempt(self, kind: str, handler: Handler, job: Job) -> None:
        try:
            await self._db.refresh()
            await handler(job)
            outcome = sql("DELETE FROM jobs WHERE id = ?", job.id)
        except Exception as error:
            cause = error.message if isinstance(error, AtendeError) else type(error).__name__
            log.warning("job.failed", kind=kind, subject=job.subject, attempts=job.attempts + 1, cause=cause)
            due = self._clock() + min(timedelta(seconds=2 ** min(job.attempts, 20)), MAX_BACKOFF)
            outcome = sql("UPDATE jobs SET attempts = attempts + 1, due_at = ? WHERE id = ?", timestamp(due), job.id)
        while True:
            try:
                return await self._db.commit(outcome)
            except AtendeError as error:  # Keep its place in the lane, or it would run again at once, without end.
                log.error("job.unrecorded", kind=kind, cause=error.message)
                await asyncio.sleep(5)
