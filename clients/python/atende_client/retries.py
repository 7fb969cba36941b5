"""When a call that is safe to repeat is tried again."""

import time
from collections.abc import Iterator

import tenacity

from atende_client.errors import AtendeError, RateLimited, Unavailable

_BACKOFF = tenacity.wait_exponential_jitter(initial=0.2, max=5, jitter=0.2)


def attempts(retries: int, timeout: float) -> Iterator[tuple[tenacity.AttemptManager, float]]:
    """Each attempt, to use in a `with`, and the seconds left for it. The last one's error is raised."""
    deadline = time.monotonic() + timeout
    lost: Unavailable | None = None
    try:
        for attempt in tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((Unavailable, RateLimited)),
            wait=_wait,
            stop=tenacity.stop_after_attempt(retries + 1) | tenacity.stop_before_delay(timeout),
            reraise=True,
        ):
            yield attempt, deadline - time.monotonic()
            if isinstance(error := _error_of(attempt.retry_state), Unavailable):
                lost = error
    except RateLimited as refusal:
        if not lost:
            raise
        # A refusal would tell the caller that nothing was done, which an earlier attempt may have made untrue.
        lost.retry_after = refusal.retry_after
        raise lost from refusal


def _wait(state: tenacity.RetryCallState) -> float:
    error = _error_of(state)
    return error.retry_after if isinstance(error, AtendeError) and error.retry_after else _BACKOFF(state)


def _error_of(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None
