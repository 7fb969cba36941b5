"""Shares a few places fairly between customers."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class FairPlaces:
    def __init__(self, total: int, each: int) -> None:
        """A customer has at most `each` in the common queue, so nobody waits behind another's whole backlog."""
        self._common = asyncio.Semaphore(total)
        self._each = each
        self._own: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self, customer_id: str) -> AsyncIterator[None]:
        own = self._own.setdefault(customer_id, asyncio.Semaphore(self._each))
        async with own, self._common:
            yield
