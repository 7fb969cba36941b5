"""One conversation's turns, one after another: on each server, in the order of their arrival."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from atende_engine.storage.leases import Fence, Leases, LeaseTaken


class Queue:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def place(
        self, customer_id: str, channel_id: str, key: str, *, until: float | None = None
    ) -> AsyncIterator[Fence]:
        """Raises `TimeoutError` if the turns ahead are not over by `until`. The fence goes in the turn's commits."""
        # By hash, since the name is stored and a key may be a phone number.
        name = hashlib.sha256(json.dumps([customer_id, channel_id, key]).encode()).hexdigest()
        lock = self._locks.setdefault(name, asyncio.Lock())
        async with asyncio.timeout_at(until):
            await lock.acquire()
        try:
            async with self._leases.hold(name, wait_until=until) as fence:
                yield fence
        except LeaseTaken:
            raise TimeoutError from None
        finally:
            lock.release()
