"""Reads a provider's error response, whichever of their shapes it has."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from atende_engine.core.types import Json

_CLEARER_STATUS = {
    "API_KEY_INVALID": 401,
    "Incorrect API key": 401,
    "insufficient_quota": 402,
    "credit balance is too low": 402,
    "context_length_exceeded": 413,
    "maximum context length": 413,
    "prompt is too long": 413,
    "exceeds the maximum number of tokens": 413,
}
"""For the causes that a provider reports under a vaguer status."""
_LEADING_FIELD = re.compile(r"(?:\* GenerateContentRequest\.)?([a-z][\w.\[\]]*): ")
"""Anthropic, and at times Gemini, name the field only at the start of the message."""


class Rejected(Exception):
    """A provider answered with an error. Any text in it may quote the key or the prompt."""

    def __init__(self, status: int, body: str = "", retry_after: str = "") -> None:
        super().__init__(status)
        error = _error_in(body)
        details = _objects(error.get("details"))
        leading = _LEADING_FIELD.match(_text(error.get("message")))
        self.status = status
        self.body = body
        self.meaning = next((meaning for mark, meaning in _CLEARER_STATUS.items() if mark in body), status)
        self.code = _text(error.get("code"), *_values(details, "reason"), error.get("status"), error.get("type"))
        self.field = _text(error.get("param"), *_values(details, "field", "fieldViolations"), leading and leading[1])
        delay = _text(*_values(details, "retryDelay")).removesuffix("s")
        # Gemini rounds its delay down, so its 0 does not mean that it is ready.
        self.wait_seconds = _seconds(retry_after) if retry_after else _seconds(delay) or None
        # Gemini gives a short delay even when the day's quota is spent. Others give a long one then, or none.
        is_soon = self.wait_seconds is not None and self.wait_seconds <= 60
        self.is_daily_quota = status == 429 and (
            any("PerDay" in _text(quota) for quota in _values(details, "quotaId", "violations"))
            or (not is_soon and bool(re.search("per[- ]day", body)))
        )


def rejection_in(error: BaseException | None) -> Rejected | None:
    """An SDK wraps what the HTTP client raises."""
    return error if error is None or isinstance(error, Rejected) else rejection_in(error.__cause__)


def _error_in(body: str) -> Json:
    with suppress(ValueError, RecursionError):
        for outer in _objects(json.loads(body)):
            return next(iter(_objects(outer.get("error"))), outer)
    return {}


def _objects(value: object) -> list[Json]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _values(details: list[Json], key: str, within: str | None = None) -> list[object]:
    holders = [each for detail in details for each in _objects(detail.get(within))] if within else details
    return [holder.get(key) for holder in holders]


def _text(*values: object) -> str:
    return next((value for value in values if isinstance(value, str) and value), "")


def _seconds(wait: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(wait))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(wait).timestamp() - time.time())
    return None
