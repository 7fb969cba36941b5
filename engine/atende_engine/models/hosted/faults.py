"""Names why a call to a provider failed, in our own words: a provider's may quote the key or the prompt."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2

from atende_engine.models.chat import ModelError

_CAUSES = {
    401: ("model_auth", "refused the API key"),
    402: ("model_auth", "has no credit left for this API key"),
    403: ("model_auth", "does not allow this request with this API key"),
    404: ("model_unavailable", "was not found; check the model's name and the base URL"),
    408: ("model_timeout", "timed out"),
    413: ("model_refused", "refused the prompt as too long"),
    429: ("model_rate_limited", "is rate-limited"),
}
_CLEARER_STATUS = {
    b"API_KEY_INVALID": 401,
    b"Incorrect API key": 401,
    b"insufficient_quota": 402,
    b"credit balance is too low": 402,
    b"context_length_exceeded": 413,
}
"""For the causes that a provider reports under a vaguer status."""


class Rejected(Exception):
    """A provider answered with an error."""

    def __init__(self, status: int, body: bytes = b"", retry_after: str = "") -> None:
        self.status = status
        self.meaning = next((meaning for mark, meaning in _CLEARER_STATUS.items() if mark in body), status)
        self.wait_seconds = _seconds(retry_after)


class Transient(ModelError):
    """Worth another attempt."""

    wait_seconds: float | None = None


def explain(error: BaseException, model: str) -> ModelError:
    """An SDK wraps what the HTTP client raises, so the cause is looked for down the chain."""
    if isinstance(error, Rejected):
        return _explain_rejection(error, model)
    if isinstance(error, httpx2.TransportError):
        return Transient(f"{model} could not be reached ({type(error).__name__})")
    if error.__cause__:
        return explain(error.__cause__, model)
    return ModelError(f"{model} sent a reply that is not in its API's format", code="model_bad_reply")


def _explain_rejection(error: Rejected, model: str) -> ModelError:
    refused = 400 <= error.meaning < 500
    otherwise = ("model_refused", "refused the request") if refused else ("model_unavailable", "is unavailable")
    code, cause = _CAUSES.get(error.meaning, otherwise)
    message = f"{model} {cause} (HTTP {error.status})"
    if error.meaning not in (408, 429) and error.meaning < 500:
        return ModelError(message, code=code, is_lasting=True)
    transient = Transient(message, code=code)
    transient.wait_seconds = error.wait_seconds
    return transient


def _seconds(retry_after: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
