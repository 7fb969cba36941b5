"""Sharing a server's room for work in progress among customers, and a customer's among their end users."""

from collections import Counter
from collections.abc import Hashable

from atende_engine.core.errors import RateLimited, Unavailable
from atende_engine.core.settings import Settings


class Capacity:
    """Nobody gets a place while holding as many as are free. So one takes half at most, and two a third each."""

    def __init__(self, settings: Settings, noun: str) -> None:
        self._noun = noun
        self._share = settings.customer_calls_in_progress
        self._free = settings.server_calls_in_progress or 2 * self._share
        self._held: Counter[Hashable] = Counter()

    def take(self, customer_id: str, end_user: Hashable = None) -> None:
        held = self._held[customer_id]
        if held >= self._share:
            raise RateLimited(f"a customer may have {self._share} {self._noun} in progress")
        if held >= self._free:
            raise Unavailable(f"the server has too many {self._noun} in progress", retry_after=1)
        if end_user:
            if self._held[customer_id, end_user] >= min(self._share, self._free) - held:
                raise RateLimited(f"this end user has too many {self._noun} in progress")
            self._held[customer_id, end_user] += 1
        self._held[customer_id] += 1
        self._free -= 1

    def give_back(self, customer_id: str, end_user: Hashable = None) -> None:
        self._free += 1
        for holder in (customer_id, (customer_id, end_user)) if end_user else (customer_id,):
            self._held[holder] -= 1
            if not self._held[holder]:
                del self._held[holder]
