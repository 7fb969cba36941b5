"""Calling an agent that is hosted elsewhere, and what it gets to see of a request."""

import asyncio
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count

import httpx2
import stamina

from atende_engine.agents.agents import External
from atende_engine.channels.conformance import Malformed, read_reply
from atende_engine.channels.jelou import MIN_DEADLINE_MS, TurnReply, TurnRequest, failure
from atende_engine.core.errors import AtendeError
from atende_engine.core.types import Json
from atende_engine.core.url_guard import UrlGuard, cause_of
from atende_engine.outbound.outbox import signed_headers
from atende_engine.tenancy.secrets import Vault, headers_to_send

_LOOKS = {
    # A WhatsApp message id holds the sender's number, in base64.
    "phone": re.compile(r"(?<![^\W_])\d{10,15}(?![^\W_])|\+\d|\d{4}[ -]\d{4}$|wamid\."),
    "email": re.compile(r"@[\w-]+\.\w"),
}
"""How a contact shows in an id when the platform did not send it as a field."""
_TELLING_DIGITS = 8
"""The end of a number, which is the same with or without its country and area codes."""
_TOO_LONG_FOR_CHANCE = 6
_WRITTEN = {"text", "caption", "body"}
"""The fields of a message that hold the person's own words."""
_SENDER = {"from": "phone", "waid": "phone", "profilename": "name"}
"""The fields in which platforms name a message's sender."""

FIRST_WAIT_SECONDS = 0.25

_CODES = {401: "auth", 403: "auth", 404: "not_active", 410: "not_active", 429: "rate_limited"}


def disclosed(request: TurnRequest, external: External, variables: Json, vault: Vault) -> Json:
    """Only the listed user fields and variables, and a stable pseudonym for an id that would give the others away."""
    body = request.model_dump(by_alias=True, exclude_none=True)
    withheld = {name: body["user"].pop(name, "") for name in ("phone", "name", "email", "legalId")}
    body["user"] |= {name: value for name in external.send_user_fields if (value := withheld.pop(name, ""))}
    body["context"] = {"variables": {name: variables[name] for name in external.variables if name in variables}}
    ids = [
        (body, "turnId", "trn", "trn_[A-Za-z0-9]+"),
        (body, "inputId", "inp", ".+"),
        (body["user"], "ref", "usr", "usr_[A-Za-z0-9_-]+"),
        (body["conversation"], "key", "cnv", ".+"),
        *((body["trace"], name, "trc", ".*") for name in body["trace"]),
    ]
    for fields, name, prefix, form in ids:
        if not re.fullmatch(form, fields[name]) or _leaks(fields[name], withheld):
            fields[name] = _pseudonym(prefix, fields[name], vault)
    body["input"] = _masked(body["input"], "", withheld, vault)
    return body


def _pseudonym(prefix: str, value: object, vault: Vault) -> str:
    return f"{prefix}_{vault.sign(f'pseudonym:{prefix}:{value}')[:32]}"


def _masked(value: object, field: str, withheld: dict[str, str], vault: Vault) -> object:
    """A message without what its platform adds about the sender. What the person wrote stays as it is."""
    if isinstance(value, dict):
        return {name: _masked(child, name, withheld, vault) for name, child in value.items()}
    if isinstance(value, list):
        return [_masked(child, field, withheld, vault) for child in value]
    text = str(value)
    if field in _WRITTEN or field == "type" or not value or value is True:
        return value
    gives_away = (
        _SENDER.get(_squeezed(field)) in withheld
        or ("phone" in withheld and text.startswith("wamid."))
        or _squeezed(text) in filter(None, map(_squeezed, withheld.values()))
        or (not text.startswith("{") and any(_holds(text, withheld)))  # A Flow's answers come as JSON in a text.
    )
    return _pseudonym("inp", value, vault) if gives_away else value


def _leaks(id: str, withheld: dict[str, str]) -> bool:
    return any(name in withheld and look.search(id) for name, look in _LOOKS.items()) or any(_holds(id, withheld))


def _holds(id: str, withheld: dict[str, str]) -> Iterator[bool]:
    for name, value in withheld.items():
        telling = _squeezed(value)[-_TELLING_DIGITS:] if name == "phone" else _squeezed(value)
        yield len(telling) >= _TOO_LONG_FOR_CHANCE and telling in _squeezed(id)


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


class ExternalAgents:
    def __init__(self, guard: UrlGuard, vault: Vault) -> None:
        self._guard = guard
        self._vault = vault

    async def call(self, external: External, request: TurnRequest, variables: Json, seconds: float) -> TurnReply:
        """Whatever goes wrong comes back as a reply."""
        seconds = min(seconds, external.deadline_ms / 1000, request.deadline_ms / 1000)
        body = disclosed(request, external, variables, self._vault)
        try:
            response = await self._exchange(external, body, seconds)
            reply = read_reply(response.content, body["turnId"])
        except TimeoutError:
            return failure("timeout", "the agent did not answer before the deadline", retryable=True)
        except httpx2.HTTPStatusError as error:
            return _refusal(error.response.status_code)
        except httpx2.HTTPError as error:
            return failure("provider_error", f"the agent's URL {cause_of(error)}", retryable=True)
        except Malformed as error:
            return failure("malformed", error.message, retryable=False)
        except AtendeError as error:
            return failure("auth", error.message, retryable=False)
        return reply.model_copy(update={"turn_id": None, "provider": None, "timing": None})

    async def _exchange(self, external: External, body: Json, seconds: float) -> httpx2.Response:
        """A retry is made only if the wait leaves the agent the contract's shortest deadline."""
        if seconds <= 0:
            raise TimeoutError
        now = asyncio.get_running_loop().time
        deadline, waits = now() + seconds, (FIRST_WAIT_SECONDS * 2**retry for retry in count())

        def wait_after(error: BaseException) -> bool | float:
            if not isinstance(error, httpx2.HTTPStatusError) or not _is_transient(error.response.status_code):
                return False
            wait: float = max(next(waits), _wait_asked(error.response))
            return deadline - now() - wait >= MIN_DEADLINE_MS / 1000 and wait

        # The guard's own limit comes later, so that running out of time is told as that.
        async with (
            asyncio.timeout_at(deadline),
            httpx2.AsyncClient(transport=self._guard.transport(seconds + 1)) as http,
        ):
            async for attempt in stamina.retry_context(wait_after, external.retries + 1, timeout=None):
                with attempt:
                    left = seconds if attempt.num == 1 else deadline - now()
                    response = (await self._post(http, external, body, left)).raise_for_status()
        return response

    async def _post(self, http: httpx2.AsyncClient, external: External, body: Json, seconds: float) -> httpx2.Response:
        payload = json.dumps(body | {"deadlineMs": max(int(seconds * 1000), MIN_DEADLINE_MS)})
        headers = headers_to_send(external.sealed_headers, self._vault) | {"content-type": "application/json"}
        if external.sealed_signing_secret:
            secret = self._vault.unseal(external.sealed_signing_secret)
            headers |= signed_headers(secret, body["turnId"], datetime.now(UTC), payload)
        return await http.post(external.url, content=payload, headers=headers)


def _is_transient(status: int) -> bool:
    return status == 429 or status >= 500


def _wait_asked(response: httpx2.Response) -> float:
    seconds = response.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else 0


def _refusal(status: int) -> TurnReply:
    code = _CODES.get(status, "provider_error")
    return failure(code, f"the agent answered HTTP {status}", retryable=status == 408 or _is_transient(status))
