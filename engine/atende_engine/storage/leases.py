"""Locks between replicas, which lapse when their holder dies. A server that has its database to itself needs none."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from uuid import uuid4
from weakref import WeakValueDictionary

import structlog

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import AtendeError, Unavailable
from atende_engine.storage.database import NO_CUSTOMER, Database, Statement, Value, sql

LEASE = timedelta(seconds=25)
WAIT_POLL_SECONDS = 0.1

log = structlog.get_logger()

Fence = Callable[[], Sequence[Statement]]
"""Gives the statements that undo a commit if the lease has lapsed."""


def unfenced() -> Sequence[Statement]:
    return ()


def cut_off(block: asyncio.Timeout) -> None:
    if not block.expired():
        block.reschedule(0)


class LeaseTaken(Unavailable):
    def __init__(self) -> None:
        super().__init__("another server has this work in hand")


class LeaseLost(Unavailable):
    def __init__(self) -> None:
        super().__init__("the server lost its hold on this work; try again")


class Leases:
    def __init__(self, db: Database, clock: Clock, length: timedelta = LEASE) -> None:
        self._db = db
        self._clock = clock
        self.length = length
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def queue_for(self, customer_id: str, name: str, *, until: float | None = None) -> AsyncIterator[Fence]:
        """Hold `name` after those who asked this server first, or raise `TimeoutError` at `until`."""
        lock = self._locks.setdefault(name, asyncio.Lock())
        async with asyncio.timeout_at(until):
            await lock.acquire()
        try:
            async with self.hold(customer_id, name, wait_until=until) as fence:
                yield fence
        except LeaseTaken:
            raise TimeoutError from None
        finally:
            lock.release()

    @asynccontextmanager
    async def hold(
        self, customer_id: str, name: str, *guards: Statement, wait_until: float | None = None
    ) -> AsyncIterator[Fence]:
        """Hold `name` during the block, which is cut off with `LeaseLost` if the lease lapses.

        Raises `LeaseTaken` if another still has it at `wait_until`, by the event loop's clock. `guards` commit with
        the claim.
        """
        if self._db.exclusive:
            yield unfenced
            return
        holder = uuid4().hex
        await self._claim(customer_id, name, holder, guards, wait_until)
        try:
            async with asyncio.timeout(None) as block:
                renewing = asyncio.create_task(self.keep(partial(self._renew, customer_id, name, holder, block)))
                try:
                    yield partial(self._fence, name, holder)
                finally:
                    renewing.cancel()
        except TimeoutError:
            if block.expired():
                raise LeaseLost from None
            raise
        finally:
            with suppress(Unavailable):  # Then it lapses.
                await self._db.commit(
                    customer_id, sql("DELETE FROM leases WHERE name = ? AND holder = ?", name, holder)
                )

    def end(self) -> str:
        """When a lease that is taken now lapses."""
        return timestamp(self._clock() + self.length)

    def renewal(self, table: str, where: str, *keys: Sequence[Value]) -> Statement:
        """Extends the `lease_until` of the row with each key. A lease that has lapsed stays so."""
        end, now = self.end(), timestamp(self._clock())
        update = f"UPDATE {table} SET lease_until = ? WHERE {where} AND lease_until > ?"
        return Statement(update, [(end, *key, now) for key in keys])

    async def keep(self, chore: Callable[[], Awaitable[None]], seconds: float | None = None) -> None:
        """Renew or check leases with `chore` until cancelled: by default, three times in the length of one."""
        while True:
            await asyncio.sleep(seconds or self.length.total_seconds() / 3)
            try:
                await chore()
            except AtendeError as error:
                log.error("leases.unrenewed", cause=error.message)

    async def forget_lapsed(self) -> None:
        if not self._db.exclusive:
            # It waits for no row, so it cannot deadlock with a customer's commit.
            lapsed = "SELECT name FROM leases WHERE lease_until <= ? FOR UPDATE SKIP LOCKED"
            forget = sql(f"DELETE FROM leases WHERE name IN ({lapsed})", timestamp(self._clock()))
            await self._db.commit(NO_CUSTOMER, forget)

    async def _claim(
        self, customer_id: str, name: str, holder: str, guards: Sequence[Statement], wait_until: float | None
    ) -> None:
        while True:
            claim = sql(
                "INSERT INTO leases (name, holder, lease_until) VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE"
                " SET holder = excluded.holder, lease_until = excluded.lease_until WHERE leases.lease_until <= ?",
                *(name, holder, self.end(), timestamp(self._clock())),
            )
            try:
                return await self._db.commit(customer_id, claim.or_raise(LeaseTaken()), *guards)
            except LeaseTaken:
                if wait_until is not None and asyncio.get_running_loop().time() >= wait_until:
                    raise
            await asyncio.sleep(WAIT_POLL_SECONDS)

    async def _renew(self, customer_id: str, name: str, holder: str, block: asyncio.Timeout) -> None:
        try:
            await self._db.commit(customer_id, *self._fence(name, holder))
        except LeaseLost:
            cut_off(block)

    def _fence(self, name: str, holder: str) -> list[Statement]:
        return [self.renewal("leases", "name = ? AND holder = ?", (name, holder)).or_raise(LeaseLost())]
