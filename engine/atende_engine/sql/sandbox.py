"""Runs each query in a process of its own, which holds only the tables given to it and can always be stopped."""

import asyncio
import json
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from pydantic import BaseModel

from atende_engine.core.errors import Invalid, TooLarge, Unavailable
from atende_engine.core.subprocess import run_python
from atende_engine.sql import worker
from atende_engine.sql.query import Query
from atende_engine.sql.worker import Cell

AT_ONCE = 4
AT_ONCE_A_CUSTOMER = 2
PATIENCE_SECONDS = 30
"""How long a query waits for its turn, and for its process to take in the tables."""


class Rows(BaseModel):
    columns: list[str]
    rows: list[list[Cell]]
    truncated: bool


class Sandbox:
    def __init__(self, seconds: float = worker.MAX_SECONDS) -> None:
        self._seconds = seconds
        self._places = asyncio.Semaphore(AT_ONCE)
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, customer_id: str) -> AsyncIterator[None]:
        """Hold this while copying tables and querying them. No customer can take every place."""
        share = self._shares.setdefault(customer_id, asyncio.Semaphore(AT_ONCE_A_CUSTOMER))
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await held.enter_async_context(share)
                    await held.enter_async_context(self._places)
            except TimeoutError:
                raise Unavailable("too many queries are running; try again shortly") from None
            yield

    async def run(self, query: Query, arguments: Mapping[str, Cell], images: Sequence[bytes], time_zone: str) -> Rows:
        """Raises `Invalid` for a fault in the SQL, and `TooLarge` for a query that meets a limit."""
        images = sorted(images, key=len, reverse=True)
        sizes = [len(image) for image in images]
        order = {"sql": query.sql, "arguments": arguments, "sizes": sizes, "seconds": self._seconds}
        given, seconds = [json.dumps(order).encode() + b"\n", *images], PATIENCE_SECONDS + self._seconds
        try:
            status, output = await run_python(["-I", "-S", worker.__file__], {"TZ": time_zone}, given, seconds)
        except TimeoutError:
            raise Unavailable("the query's process did not answer") from None
        if status == -signal.SIGALRM:
            raise TooLarge(f"sql: the query was stopped at its time limit of {self._seconds:g} s")
        if status:
            raise Unavailable(f"the query's process ended with status {status}")
        return await asyncio.to_thread(_read_answer, output)


def _read_answer(output: bytes) -> Rows:
    match answer := json.loads(output):
        case {"limit": limit}:
            raise TooLarge(f"sql: {limit}")
        case {"error": error} if "not authorized" in error:
            raise Invalid(f"sql: a query may only read its tables ({error})")
        case {"error": error}:
            raise Invalid(f"sql: {error}")
    return Rows.model_validate(answer)
