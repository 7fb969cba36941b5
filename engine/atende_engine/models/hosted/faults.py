"""Names why a call to a provider failed, in our own words: a provider's may quote the key or the prompt."""

import json
import re

import httpx2

from atende_engine.core.url_guard import ResponseTooLarge, cause_of
from atende_engine.models.chat import ModelError
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.rejection import Rejected

_CAUSES = {
    401: ("model_auth", "refused the API key"),
    402: ("model_auth", "has no credit left for this API key"),
    403: ("model_auth", "does not allow this request with this API key"),
    404: ("model_unavailable", "was not found; check the model's name and the base URL"),
    408: ("model_timeout", "timed out"),
    413: ("model_refused", "refused the prompt as too long"),
    429: ("model_rate_limited", "is rate-limited"),
}
_IDENTIFIER = re.compile(r"[A-Za-z](?:[A-Za-z_.\[\]-]|(?<=[.\[])\d\d?(?!\d)){0,119}")
"""Such as `INVALID_ARGUMENT` or `messages[0].content`. A digit is only an index, so no phone or key fits."""


class Transient(ModelError):
    """Worth another attempt."""

    wait_seconds: float | None = None


class BadReply(Transient):
    """Asked for again at once."""

    code = "model_bad_reply"
    wait_seconds = 0


def explain(error: BaseException, endpoint: Endpoint, asked: str) -> ModelError:
    """An SDK wraps what the HTTP client raises, so the cause is looked for down the chain."""
    if isinstance(error, Rejected):
        fault, said = _explain_rejection(error, endpoint, asked), error.body
    elif isinstance(error, ResponseTooLarge):
        return ModelError(f"{endpoint.name} {error}", code="model_bad_reply")
    elif isinstance(error, httpx2.TransportError):
        fault, said = Transient(f"{endpoint.name} {cause_of(error)}"), str(error)
    elif error.__cause__:
        return explain(error.__cause__, endpoint, asked)
    else:
        # A gateway that has sent its 200 can only end the body early when the model behind it fails.
        return BadReply(f"{endpoint.name} sent a reply that is not in its API's format")
    fault.provider_said = masked(said, endpoint)
    return fault


def masked(text: str, endpoint: Endpoint) -> str:
    """Without the key, whether it stands there as it is or as JSON writes it."""
    if not (key := endpoint.api_key):
        return text
    escaped = json.dumps(key)[1:-1]
    for form in (escaped.replace("/", "\\/"), escaped, key):
        text = text.replace(form, "***")
    return text


def _explain_rejection(error: Rejected, endpoint: Endpoint, asked: str) -> ModelError:
    refused = 400 <= error.meaning < 500
    otherwise = ("model_refused", "refused the request") if refused else ("model_unavailable", "is unavailable")
    code, cause = _CAUSES.get(error.meaning, otherwise)
    if error.is_daily_quota:
        cause = "has spent its daily quota for this API key"
    facts = [f"HTTP {error.status}"]
    for label, word in (("code", error.code), ("field", error.field)):
        if _IDENTIFIER.fullmatch(word) and masked(word, endpoint) == word and word.lower() not in asked.lower():
            facts.append(f"{label} {word}")
    message = f"{endpoint.name} {cause} ({', '.join(facts)})"
    if error.is_daily_quota or (error.meaning not in (408, 429) and error.meaning < 500):
        return ModelError(message, code=code, is_lasting=True)
    transient = Transient(message, code=code)
    transient.wait_seconds = error.wait_seconds
    return transient
