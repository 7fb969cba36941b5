"""One conversation's turns, one after another, in the order of their arrival."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class Queue:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[tuple[str, str, str], asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def place(
        self, customer_id: str, channel_id: str, key: str, *, until: float | None = None
    ) -> AsyncIterator[None]:
        """Raises `TimeoutError` if the turns ahead are not over by `until`."""
        lock = self._locks.setdefault((customer_id, channel_id, key), asyncio.Lock())
        async with asyncio.timeout_at(until):
            await lock.acquire()
        try:
            yield
        finally:
            lock.release()
