"""The interceptors that turn calls away: past a customer's or an end user's share, or while the server stops."""

import math
import time
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from atende_engine.core.errors import RateLimited, Unavailable
from atende_engine.core.settings import Settings
from atende_engine.tenancy.limits import Capacity
from atende_server.edge.call import Call

_MINUTE = 60


class SlidingWindow:
    """Admits `limit` calls of each caller in any minute. Past `capacity` callers, it forgets the longest idle."""

    def __init__(
        self, limit: int, now: Callable[[], float] = time.monotonic, capacity: int = 100_000, who: str = "an end user"
    ) -> None:
        self._who = who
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
            raise RateLimited(
                f"{self._who} may make {self._limit} calls a minute; try again in {wait} s", retry_after=wait
            )
        times.append(now)
        self._admitted.move_to_end(key)
        while len(self) > self._capacity or next(iter(self._admitted.values()))[-1] <= now - _MINUTE:
            self._admitted.popitem(last=False)


class Limits:
    def __init__(self, settings: Settings) -> None:
        each, rate = settings.end_user_calls_per_minute, settings.customer_calls_per_minute
        self._end_users = SlidingWindow(min(each, math.ceil(rate / 2)) if rate else each)
        self._customers = SlidingWindow(rate, who="a customer") if rate else None
        self._capacity = Capacity(settings, "calls")

    @asynccontextmanager
    async def __call__(self, call: Call) -> AsyncIterator[None]:
        if not call.policy.scopes:
            yield
            return
        customer_id, sender = call.customer.id, call.sender
        self._capacity.take(customer_id, sender)
        try:
            # The end user first, so that their refused calls take nothing of their customer's rate.
            if sender:
                self._end_users.admit((customer_id, sender))
            if self._customers is not None:
                self._customers.admit(customer_id)
            yield
        finally:
            self._capacity.give_back(customer_id, sender)


class Draining:
    has_begun = False

    def __call__(self, call: Call) -> AbstractAsyncContextManager[None]:
        if self.has_begun:
            raise Unavailable("the server is stopping, and did nothing with this call; send it again", retry_after=1)
        return nullcontext()
