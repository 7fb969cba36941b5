"""The one timeout and the one retry policy of every call to a provider."""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import stamina

from atende_engine.models.chat import ModelError
from atende_engine.models.hosted.faults import Transient, explain
from atende_engine.models.hosted.providers import Endpoint

T = TypeVar("T")

_WAITS = (1, 2, 4)
_REPLY_SECONDS = 1
"""An attempt with less time than this would only turn the true cause into a timeout."""
_callers_deadline = ContextVar("callers_deadline", default=math.inf)


@contextmanager
def retries_until(deadline: float) -> Iterator[None]:
    """Tell the model calls within when, by the loop's clock, their caller stops waiting."""
    token = _callers_deadline.set(deadline)
    try:
        yield
    finally:
        _callers_deadline.reset(token)


async def retried(send: Callable[[], Awaitable[T]], endpoint: Endpoint, asked: str, seconds: float) -> T:
    """What `send` gives, or `ModelError`. `asked` is the text that no error may repeat."""
    now, waits = asyncio.get_running_loop().time, iter(_WAITS)
    deadline = min(now() + seconds, _callers_deadline.get())

    def wait_after(error: BaseException) -> bool | float:
        if not isinstance(error, Transient):
            return False
        backoff = next(waits, math.inf) * random.uniform(1, 1.25)
        wait = backoff if error.wait_seconds is None else max(error.wait_seconds, 0.001)
        return now() + wait + _REPLY_SECONDS < deadline and wait

    try:
        async with asyncio.timeout(seconds):
            async for attempt in stamina.retry_context(wait_after, len(_WAITS) + 1, timeout=None, name="model call"):
                with attempt:
                    try:
                        reply = await send()
                    except ModelError:
                        raise
                    except Exception as error:
                        raise explain(error, endpoint, asked) from None
    except TimeoutError:
        raise ModelError(f"{endpoint.name} gave no reply in {seconds:g} s", code="model_timeout") from None
    return reply
