"""The HTTP client under every SDK, which settles what leaves this machine and what counts as an error."""

from contextlib import aclosing
from typing import Any

import httpx2

from atende_engine.core.surrogates import mended
from atende_engine.core.url_guard import ResponseTooLarge
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.rejection import Rejected

MAX_REPLY_BYTES = 2**20
_CONNECT_SECONDS = 10
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent", "anthropic-version"}
"""The SDKs add others from the environment, such as an organisation's id, which are not for every endpoint to see."""


def http_client(endpoint: Endpoint, transport: httpx2.AsyncBaseTransport | None) -> httpx2.AsyncClient:
    async def prepare(request: httpx2.Request) -> None:
        for name in request.headers.keys() - _HEADERS:
            del request.headers[name]
        if endpoint.api_key:
            name, pattern = endpoint.provider.key_header
            request.headers[name] = pattern.format(endpoint.api_key)
        # The rest is bounded by the timeout of the whole call.
        request.extensions["timeout"] = httpx2.Timeout(None, connect=_CONNECT_SECONDS).as_dict()

    return _Client(
        transport=transport,
        limits=httpx2.Limits(max_connections=1000, max_keepalive_connections=100),
        event_hooks={"request": [prepare]},
    )


class _Client(httpx2.AsyncClient):
    """Not a transport, since a client that is given one ignores the proxy variables."""

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        """A redirect is an error too: following it would take the key elsewhere."""
        content = bytearray()
        async with (
            aclosing(await super().send(request, stream=True, follow_redirects=False)) as response,
            aclosing(response.aiter_bytes()) as chunks,
        ):
            async for chunk in chunks:
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise ResponseTooLarge(MAX_REPLY_BYTES)
        if not response.is_success:
            body = content.decode(errors="replace")
            raise Rejected(response.status_code, body, response.headers.get("retry-after", ""))
        headers = {"content-type": response.headers.get("content-type", "application/json")}
        return httpx2.Response(response.status_code, headers=headers, content=mended(bytes(content)), request=request)
