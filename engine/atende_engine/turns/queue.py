"""One conversation's turns, one after another: on each server, in the order of their arrival."""

import hashlib
import json
from contextlib import AbstractAsyncContextManager

from atende_engine.storage.leases import Fence, Leases


class Queue:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases

    def place(
        self, customer_id: str, channel_id: str, key: str, *, until: float | None = None
    ) -> AbstractAsyncContextManager[Fence]:
        """Raises `TimeoutError` if the turns ahead are not over by `until`. The fence goes in the turn's commits."""
        # By hash, since the name is stored and a key may be a phone number.
        name = hashlib.sha256(json.dumps([customer_id, channel_id, key]).encode()).hexdigest()
        return self._leases.queue_for(name, until=until)
