"""Locks between replicas, which lapse when their holder dies. A server that has its database to itself needs none."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from uuid import uuid4
from weakref import WeakValueDictionary

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Unavailable
from atende_engine.storage.database import Database, Statement, sql

LEASE = timedelta(seconds=25)
WAIT_POLL_SECONDS = 0.1

Fence = Callable[[], Sequence[Statement]]
"""Gives the statements that undo a commit if the lease has lapsed."""


def unfenced() -> Sequence[Statement]:
    return ()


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
        self._length = length
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def queue_for(self, name: str, *, until: float | None = None) -> AsyncIterator[Fence]:
        """Hold `name` after those who asked this server first, or raise `TimeoutError` at `until`."""
        lock = self._locks.setdefault(name, asyncio.Lock())
        async with asyncio.timeout_at(until):
            await lock.acquire()
        try:
            async with self.hold(name, wait_until=until) as fence:
                yield fence
        except LeaseTaken:
            raise TimeoutError from None
        finally:
            lock.release()

    @asynccontextmanager
    async def hold(self, name: str, *guards: Statement, wait_until: float | None = None) -> AsyncIterator[Fence]:
        """Hold `name` during the block, which is cut off with `LeaseLost` if the lease lapses.

        Raises `LeaseTaken` if another still has it at `wait_until`, by the event loop's clock. `guards` commit with
        the claim.
        """
        if self._db.exclusive:
            yield unfenced
            return
        holder = uuid4().hex
        await self._claim(name, holder, guards, wait_until)
        try:
            async with asyncio.timeout(None) as block:
                renewing = asyncio.create_task(self._keep(name, holder, block))
                try:
                    yield partial(self._renewal, name, holder)
                finally:
                    renewing.cancel()
        except TimeoutError:
            if block.expired():
                raise LeaseLost from None
            raise
        finally:
            with suppress(Unavailable):  # Then it lapses.
                await self._db.commit(sql("DELETE FROM leases WHERE name = ? AND holder = ?", name, holder))

    async def forget_lapsed(self) -> None:
        if not self._db.exclusive:
            await self._db.commit(sql("DELETE FROM leases WHERE lease_until <= ?", timestamp(self._clock())))

    async def _claim(self, name: str, holder: str, guards: Sequence[Statement], wait_until: float | None) -> None:
        while True:
            now = self._clock()
            claim = sql(
                "INSERT INTO leases (name, holder, lease_until) VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE"
                " SET holder = excluded.holder, lease_until = excluded.lease_until WHERE leases.lease_until <= ?",
                *(name, holder, timestamp(now + self._length), timestamp(now)),
            )
            try:
                return await self._db.commit(claim.or_raise(LeaseTaken()), *guards)
            except LeaseTaken:
                if wait_until is not None and asyncio.get_running_loop().time() >= wait_until:
                    raise
            await asyncio.sleep(WAIT_POLL_SECONDS)

    async def _keep(self, name: str, holder: str, block: asyncio.Timeout) -> None:
        while True:
            await asyncio.sleep(self._length.total_seconds() / 3)
            with suppress(Unavailable):
                try:
                    await self._db.commit(*self._renewal(name, holder))
                except LeaseLost:
                    block.reschedule(0)
                    return

    def _renewal(self, name: str, holder: str) -> list[Statement]:
        now = self._clock()
        renewal = sql(
            "UPDATE leases SET lease_until = ? WHERE name = ? AND holder = ? AND lease_until > ?",
            *(timestamp(now + self._length), name, holder, timestamp(now)),
        )
        return [renewal.or_raise(LeaseLost())]
