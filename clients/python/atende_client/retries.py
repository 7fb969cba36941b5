"""When a call that is safe to repeat is tried again."""

import time
from collections.abc import Iterator

import stamina

from atende_client.errors import RateLimited, Unavailable


def attempts(retries: int, timeout: float) -> Iterator[tuple[stamina.Attempt, float]]:
    """Each attempt, to use in a `with`, and the seconds left for it. The last one's error is raised."""
    deadline = time.monotonic() + timeout

    def backoff(error: BaseException) -> bool | float:
        if not isinstance(error, Unavailable | RateLimited):
            return False
        if time.monotonic() + (error.retry_after or attempt.next_wait) >= deadline:
            return False
        return error.retry_after or True

    for attempt in stamina.retry_context(
        backoff, attempts=retries + 1, timeout=None, wait_initial=0.2, wait_max=5, wait_jitter=0.2, name="atende"
    ):
        yield attempt, deadline - time.monotonic()
