"""Serving many waiting callers with one trip to the database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Generic, TypeVar

T = TypeVar("T")


class Batches(Generic[T]):
    """One batch at a time, of all that waited for it. `serve` gives each item's failure, or None.

    A batch takes one of the `places` that it shares with others, and grows while it waits for it.
    """

    def __init__(
        self,
        serve: Callable[[Sequence[T]], Awaitable[Sequence[Exception | None]]],
        places: asyncio.Semaphore | None = None,
    ) -> None:
        self._place = places or nullcontext()
        self._serve = serve
        self._waiting: list[tuple[T, asyncio.Future[None]]] = []
        self._serving: asyncio.Task[None] | None = None

    def join(self, item: T) -> Awaitable[None]:
        """The batch starts after this call, and goes on even if its caller is cancelled."""
        served = asyncio.get_running_loop().create_future()
        self._waiting.append((item, served))
        self._serving = self._serving or asyncio.create_task(self._serve_waiting())
        return served

    async def flush(self) -> None:
        if self._serving:
            await self._serving

    async def _serve_waiting(self) -> None:
        while self._waiting:
            async with self._place:
                batch, self._waiting = self._waiting, []
                try:
                    failures = await self._serve([item for item, _ in batch])
                except Exception as error:
                    failures = [error] * len(batch)
            for (_, served), failure in zip(batch, failures, strict=True):
                if served.cancelled():
                    continue
                if failure:
                    served.set_exception(failure)
                else:
                    served.set_result(None)
        self._serving = None
