"""The HTTP client under every SDK, which settles what leaves this machine and what counts as an error."""

import httpx2

from atende_engine.models.hosted.faults import Rejected
from atende_engine.models.hosted.providers import Endpoint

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

    return httpx2.AsyncClient(
        transport=transport,
        limits=httpx2.Limits(max_connections=1000, max_keepalive_connections=100),
        event_hooks={"request": [prepare], "response": [_reject_errors]},
    )


async def _reject_errors(response: httpx2.Response) -> None:
    """A redirect is an error too: following it would take the key elsewhere."""
    if not response.is_success:
        raise Rejected(response.status_code, await response.aread(), response.headers.get("retry-after", ""))
