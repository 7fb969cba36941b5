"""The interceptor that keeps one customer, or one of their end users, from taking the whole server."""

import math
import time
from bisect import bisect_right
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager

from atende_engine.errors import RateLimited
from atende_engine.settings import Settings
from atende_server.edge.call import Call

_MINUTE = 60


class SlidingWindow:
    """Admits `limit` calls of each caller in any minute. Past `capacity` callers, it forgets the longest idle."""

    def __init__(self, limit: int, now: Callable[[], float] = time.monotonic, capacity: int = 100_000) -> None:
        self._limit = limit
        self._now = now
        self._capacity = capacity
        self._admitted: OrderedDict[int, list[float]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._admitted)

    def admit(self, caller: Hashable) -> None:
        now = self._now()
        # By hash, since a caller's name has not been validated yet and may be huge.
        key = hash(caller)
        times = self._admitted.setdefault(key, [])
        del times[: bisect_right(times, now - _MINUTE)]
        if len(times) >= self._limit:
            wait = math.ceil(times[0] + _MINUTE - now)
            raise RateLimited(f"an end user may make {self._limit} calls a minute; try again in {wait} s")
        times.append(now)
        self._admitted.move_to_end(key)
        while len(self) > self._capacity or next(iter(self._admitted.values()))[-1] <= now - _MINUTE:
            self._admitted.popitem(last=False)


class Limits:
    def __init__(self, settings: Settings) -> None:
        self._end_users = SlidingWindow(settings.end_user_calls_per_minute)
        self._most_in_progress = settings.customer_calls_in_progress
        self._in_progress: Counter[str] = Counter()

    @asynccontextmanager
    async def __call__(self, call: Call) -> AsyncIterator[None]:
        if not call.policy.scopes:
            yield
            return
        customer_id = call.customer.id
        if self._in_progress[customer_id] >= self._most_in_progress:
            raise RateLimited(f"a customer may have {self._most_in_progress} calls in progress")
        if sender := call.sender:
            self._end_users.admit((customer_id, sender))
        self._in_progress[customer_id] += 1
        try:
            yield
        finally:
            self._in_progress[customer_id] -= 1
            if not self._in_progress[customer_id]:
                del self._in_progress[customer_id]
