"""Work to do later, kept in the database so that it survives a restart."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple
from uuid import uuid4

import structlog

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import AtendeError
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.leases import Leases, LeaseTaken

POLL_SECONDS = 1.0
"""A job wakes the server that stored it. This is how soon the others notice it, should that one be busy or dead."""
MAX_BACKOFF = timedelta(hours=1)

_INSERT = (
    "INSERT INTO jobs (id, kind, customer_id, subject, due_at, latest_at, version, attempts)"
    " VALUES (?, ?, ?, ?, ?, ?, ?, 0)"
)
_ASKED_AGAIN = f"{_INSERT} ON CONFLICT (id) DO UPDATE SET version = excluded.version"
_WAKE = f"{_ASKED_AGAIN}, due_at = CASE WHEN jobs.due_at < excluded.due_at THEN jobs.due_at ELSE excluded.due_at END"
_PUT_OFF = (
    f"{_ASKED_AGAIN}, latest_at = COALESCE(jobs.latest_at, excluded.latest_at),"
    " due_at = CASE WHEN jobs.latest_at < excluded.due_at THEN jobs.latest_at ELSE excluded.due_at END"
)

log = structlog.get_logger()


class Job(NamedTuple):
    id: str
    customer_id: str
    subject: str
    """The id of what the job is about. A job holds no data of its own, so there is nothing in it to erase."""
    attempts: int
    """How many times in a row it has failed."""
    version: str = ""


Handler = Callable[[Job], Awaitable[datetime | None]]
"""May give a time at which to run again."""


@dataclass
class _Lane:
    kind: str
    handler: Handler
    at_once: int
    running: dict[str, str] = field(default_factory=dict)
    """The customer of each job in hand, by the job's id."""
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    next_look: datetime | None = None
    """None while it is looking."""
    is_crowded: bool = False
    """Whether its last look may have left a due job without a place."""
    asked_again: set[str] = field(default_factory=set)
    """The jobs in hand that this server has asked for since they began."""


class Jobs:
    """Runs each job at least once, and again with backoff for as long as its handler raises.

    `wake` and `put_off` make a job whose subject is its key. A kind has one job for each key, so no two run at once,
    on any server. Its handler takes the subject's waiting rows in order, and must expect to find none. If it is asked
    for while it runs, it runs again afterwards.
    """

    def __init__(self, db: Database, clock: Clock, leases: Leases | None = None) -> None:
        self.leases = leases or Leases(db, clock)
        self._running: set[asyncio.Task[bool]] = set()
        self._is_draining = False
        self._db = db
        self._clock = clock
        self._lanes: dict[str, _Lane] = {}

    def handle(self, kind: str, handler: Handler, *, at_once: int = 1) -> None:
        """One customer can take at most half of the `at_once` places, rounded up."""
        self._lanes[kind] = _Lane(kind, handler, at_once)

    def enqueue(self, kind: str, customer_id: str, subject: str, *, at: datetime | None = None) -> Statement:
        return self._storing(_INSERT, kind, Job(str(uuid4()), customer_id, subject, 0), at or self._clock())

    def wake(self, kind: str, customer_id: str, key: str, *, at: datetime | None = None) -> Statement:
        """Have the key's job run at `at`, unless it is already due sooner."""
        return self._storing(_WAKE, kind, Job(f"{kind}:{key}", customer_id, key, 0), at or self._clock())

    def put_off(self, kind: str, customer_id: str, key: str, *, until: datetime, latest: datetime) -> Statement:
        """Move the key's job to `until`, but not past the first `latest` that it was given since it last ran."""
        job = Job(f"{kind}:{key}", customer_id, key, 0)
        return self._storing(_PUT_OFF, kind, job, min(until, latest), timestamp(latest))

    def call_off(self, kind: str, key: str) -> Statement:
        return sql("DELETE FROM jobs WHERE id = ?", f"{kind}:{key}")

    async def work(self) -> None:
        """Run due jobs until cancelled. Each kind has its own lane, so a slow one holds up no other."""
        async with asyncio.TaskGroup() as lanes:
            for lane in self._lanes.values():
                lanes.create_task(self._work_on(lane))

    async def drain(self) -> None:
        """Start no more jobs, and wait for those that have begun."""
        self._is_draining = True
        if self._running:
            await asyncio.wait(self._running)

    def _storing(self, text: str, kind: str, job: Job, at: datetime, latest: str | None = None) -> Statement:
        statement = sql(text, job.id, kind, job.customer_id, job.subject, timestamp(at), latest, uuid4().hex)
        return statement._replace(wakes=partial(self._wake_lane, kind, job.id, at))

    def _wake_lane(self, kind: str, id: str, at: datetime) -> None:
        if not (lane := self._lanes.get(kind)):
            return
        if id in lane.running:
            lane.asked_again.add(id)
        if not (lane.next_look and lane.next_look <= at):
            lane.woken.set()

    async def _work_on(self, lane: _Lane) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                lane.woken.clear()
                lane.next_look = None
                next_look = self._clock() + timedelta(seconds=POLL_SECONDS)
                try:
                    next_look = await self._start_due(lane, tasks, next_look)
                except AtendeError as error:
                    log.error("jobs.unreadable", kind=lane.kind, cause=error.message)
                lane.next_look = next_look
                with suppress(TimeoutError):
                    async with asyncio.timeout(min((next_look - self._clock()).total_seconds(), POLL_SECONDS)):
                        await lane.woken.wait()

    async def _start_due(self, lane: _Lane, tasks: asyncio.TaskGroup, next_look: datetime) -> datetime:
        """Gives when to look again. It reads by customer, so it never walks through one's backlog to reach another."""
        lane.is_crowded = len(lane.running) >= lane.at_once
        if self._is_draining or lane.is_crowded:
            return next_look
        now = timestamp(self._clock())
        # Padded to a power of two, so that the query has few texts and each is prepared once.
        padded = 2 ** len(lane.running).bit_length()
        waiting = (
            f"kind = ? AND jobs.id NOT IN ({', '.join('?' * padded)})"
            " AND NOT EXISTS (SELECT 1 FROM leases WHERE name = jobs.id AND lease_until > ?)"
        )
        args = [lane.kind, *lane.running, *[""] * (padded - len(lane.running)), now]
        customers = await self._db.fetch(
            f"SELECT * FROM (SELECT id, (SELECT due_at FROM jobs WHERE {waiting} AND customer_id = customers.id"
            " ORDER BY due_at LIMIT 1) AS due FROM customers WHERE is_deleted = 0) AS firsts"
            " WHERE due < ? ORDER BY due LIMIT ?",
            *args,
            timestamp(next_look),
            lane.at_once + 1,
        )
        taken = Counter(lane.running.values())
        for customer in sorted(customers, key=lambda each: taken[each["id"]]):
            places = min(lane.at_once - len(lane.running), (lane.at_once + 1) // 2 - taken[customer["id"]])
            if customer["due"] > now:
                next_look = min(next_look, datetime.fromisoformat(customer["due"]))
                continue
            soon = f"SELECT * FROM jobs WHERE {waiting} AND customer_id = ? AND due_at < ? ORDER BY due_at LIMIT ?"
            rows = await self._db.fetch(soon, *args, customer["id"], timestamp(next_look), places) if places > 0 else []
            for row in rows:
                if row["due_at"] > now:
                    next_look = min(next_look, datetime.fromisoformat(row["due_at"]))
                    break
                job = Job(row["id"], row["customer_id"], row["subject"], row["attempts"], row["version"])
                self._start(lane, tasks, job, row["due_at"])
            else:
                lane.is_crowded |= len(rows) >= places
        return next_look

    def _start(self, lane: _Lane, tasks: asyncio.TaskGroup, job: Job, due_at: str) -> None:
        def end(task: asyncio.Task[bool]) -> None:
            self._running.discard(task)
            del lane.running[job.id]
            is_over = not (task.cancelled() or task.exception()) and task.result() and job.id not in lane.asked_again
            lane.asked_again.discard(job.id)
            if not is_over or lane.is_crowded or not lane.next_look:
                lane.woken.set()

        if not self._is_draining:
            lane.running[job.id] = job.customer_id
            task = tasks.create_task(self._claim(lane, job, due_at))
            self._running.add(task)
            task.add_done_callback(end)

    async def _claim(self, lane: _Lane, job: Job, due_at: str) -> bool:
        """Gives whether it ran, and has no more to do."""
        still_due = sql("UPDATE jobs SET attempts = attempts WHERE id = ? AND due_at = ?", job.id, due_at)
        try:
            async with self.leases.hold(job.customer_id, job.id, still_due.or_raise(LeaseTaken()), wait_until=0):
                return await self._attempt(lane, job)
        except LeaseTaken:
            pass
        except AtendeError as error:
            log.warning("job.unclaimed", kind=lane.kind, cause=error.message)
            await asyncio.sleep(POLL_SECONDS)
        return False

    async def _attempt(self, lane: _Lane, job: Job) -> bool:
        try:
            await self._db.refresh()
            outcome = _done(job, again_at := await lane.handler(job))
        except Exception as error:
            cause = error.message if isinstance(error, AtendeError) else type(error).__name__
            log.warning("job.failed", kind=lane.kind, subject=job.subject, attempts=job.attempts + 1, cause=cause)
            again_at = due = self._clock() + min(timedelta(seconds=2 ** min(job.attempts, 20)), MAX_BACKOFF)
            outcome = [sql("UPDATE jobs SET attempts = attempts + 1, due_at = ? WHERE id = ?", timestamp(due), job.id)]
        while True:
            try:
                await self._db.commit(job.customer_id, *outcome)
                return not again_at
            except AtendeError as error:  # Keep its place in the lane, or it would run again at once, without end.
                log.error("job.unrecorded", kind=lane.kind, cause=error.message)
                await asyncio.sleep(5)


def _done(job: Job, again_at: datetime | None) -> list[Statement]:
    """One that was asked for while it ran has another version, and stays due."""
    same = "WHERE id = ? AND version = ?"
    return [
        sql(f"UPDATE jobs SET due_at = ? {same}", timestamp(again_at), job.id, job.version)
        if again_at
        else sql(f"DELETE FROM jobs {same}", job.id, job.version),
        sql("UPDATE jobs SET attempts = 0, latest_at = NULL WHERE id = ?", job.id),
    ]
