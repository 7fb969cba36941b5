"""The clients that call providers with customers' own keys."""

import asyncio
from collections import Counter
from collections.abc import Hashable
from typing import Literal

import httpx2

from atende_engine.core.url_guard import UrlGuard
from atende_engine.models.chat import Completion, Prompt
from atende_engine.models.hosted.chat import TIMEOUT_SECONDS, HostedChat
from atende_engine.models.hosted.http import http_client
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.rejection import Rejected

MAX_CLIENTS = 128
_CHECK_SECONDS = 10

KeyStatus = Literal["valid", "invalid", "unreachable"]


class HostedClients:
    """Keeps those used last, one for each owner and endpoint. One that is let go first finishes its calls."""

    def __init__(self, guard: UrlGuard, timeout_seconds: float | None = None, most: int = MAX_CLIENTS) -> None:
        self._guard = guard
        self._timeout = timeout_seconds or TIMEOUT_SECONDS
        self._most = most
        self._clients: dict[tuple[Hashable, Endpoint], HostedChat] = {}
        self._calls: Counter[HostedChat] = Counter()

    async def complete(self, owner: Hashable, endpoint: Endpoint, prompt: Prompt) -> Completion:
        key = (owner, endpoint)
        client = self._clients.pop(key, None) or HostedChat(endpoint, self._timeout, self._transport(endpoint))
        self._clients[key] = client
        self._calls[client] += 1
        try:
            if len(self._clients) > self._most:
                await self._close_if_done(self._clients.pop(next(iter(self._clients))))
            return await client.complete(prompt)
        finally:
            self._calls -= Counter([client])
            if self._clients.get(key) is not client:
                await self._close_if_done(client)

    async def check(self, endpoint: Endpoint) -> KeyStatus:
        """Ask the provider for something free that needs the key. Nothing of its answer is kept."""
        provider = endpoint.provider
        headers = {"anthropic-version": "2023-06-01"} if provider.wire == "anthropic" else {}
        http = await asyncio.to_thread(http_client, endpoint, self._transport(endpoint))
        try:
            async with http, asyncio.timeout(_CHECK_SECONDS):
                await http.get(endpoint.url.rstrip("/") + provider.key_check_path, headers=headers)
        except Rejected as rejection:
            # Not 403: a key that may only chat is forbidden to list the models.
            return "invalid" if rejection.meaning == 401 else "unreachable"
        except (httpx2.HTTPError, TimeoutError):
            return "unreachable"
        return "valid"

    async def drop(self, owner: Hashable) -> None:
        for client in [self._clients.pop(key) for key in list(self._clients) if key[0] == owner]:
            await self._close_if_done(client)

    async def aclose(self) -> None:
        while self._clients:
            await self._close_if_done(self._clients.popitem()[1])

    def _transport(self, endpoint: Endpoint) -> httpx2.AsyncBaseTransport | None:
        # The caller's own timeout comes first, and names the cause better.
        return self._guard.transport(self._timeout + _CHECK_SECONDS) if endpoint.base_url else None

    async def _close_if_done(self, client: HostedChat) -> None:
        if not self._calls[client]:
            await client.close()
