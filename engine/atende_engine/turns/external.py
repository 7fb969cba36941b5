"""Calling an agent that is hosted elsewhere, as the contract's caller."""

import asyncio
import json
from datetime import UTC, datetime

import httpx2

from atende_engine.delivery.signature import signed_headers
from atende_engine.errors import AtendeError
from atende_engine.routing.external import External
from atende_engine.shapes import Json
from atende_engine.tenancy.headers import headers_to_send
from atende_engine.tenancy.vault import Vault
from atende_engine.turns.conformance import Malformed, read_reply
from atende_engine.turns.contract import MIN_DEADLINE_MS, TurnReply, TurnRequest, failure
from atende_engine.turns.disclosure import disclosed
from atende_engine.url_guard import UrlGuard, cause_of

FIRST_WAIT_SECONDS = 0.25

_CODES = {401: "auth", 403: "auth", 404: "not_active", 410: "not_active", 429: "rate_limited"}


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
            if not response.is_success:
                return _refusal(response.status_code)
            reply = read_reply(response.content, body["turnId"])
        except TimeoutError:
            return failure("timeout", "the agent did not answer before the deadline", retryable=True)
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
        deadline = now() + seconds
        # The guard's own limit comes later, so that running out of time is told as that.
        async with (
            asyncio.timeout_at(deadline),
            httpx2.AsyncClient(transport=self._guard.transport(seconds + 1)) as http,
        ):
            response = await self._post(http, external, body, seconds)
            for retry in range(external.retries):
                wait = max(FIRST_WAIT_SECONDS * 2**retry, _wait_asked(response))
                if not _is_transient(response.status_code) or deadline - now() - wait < MIN_DEADLINE_MS / 1000:
                    break
                await asyncio.sleep(wait)
                response = await self._post(http, external, body, deadline - now())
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
