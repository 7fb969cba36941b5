"""The HTTP under an MCP session: it mends what the SDK could not read, and remembers what the SDK does not pass on."""

import asyncio
import json
import re
from collections.abc import AsyncIterator

import httpx2

from atende_engine.surrogates import mended
from atende_engine.url_guard import UrlGuard

GOODBYE_SECONDS = 1
HURRIED_GOODBYE_SECONDS = 0.2
"""Once time is up: it fits in the margin that a turn keeps for its reply."""

_ERROR_CODE = re.compile(rb'"code"\s*:\s*(-?\d{1,19})')


class Wire(httpx2.AsyncBaseTransport):
    def __init__(self, guard: UrlGuard) -> None:
        self._transport = guard.streaming_transport()
        self.status = 0
        """Of the last request's answer."""
        self.fault: httpx2.HTTPError | None = None
        self.error_codes: set[int] = set()
        """Those that the server has sent since the last request. The SDK makes up errors too, which look the same."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "DELETE":
            return await self._goodbye(request)
        # What becomes of a notification, or of an answer to a ping, says nothing of the call that is under way.
        if request.method != "POST" or not {"id", "method"} <= json.loads(await request.aread()).keys():
            return await self._send(request)
        self.status, self.fault = 0, None
        self.error_codes.clear()
        try:
            response = await self._send(request)
        except httpx2.HTTPError as error:
            self.fault = error
            raise
        self.status = response.status_code
        return response

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._transport.handle_async_request(request)
        body = _Body(response, self.error_codes)
        return httpx2.Response(response.status_code, headers=response.headers, stream=body)

    async def _goodbye(self, request: httpx2.Request) -> httpx2.Response:
        """A server that hangs, before its answer or within it, must not hold up the end of its session."""
        is_hurried = (task := asyncio.current_task()) and task.cancelling()
        async with asyncio.timeout(HURRIED_GOODBYE_SECONDS if is_hurried else GOODBYE_SECONDS):
            response = await self._transport.handle_async_request(request)
            await response.aclose()
        return httpx2.Response(response.status_code)


class _Body(httpx2.AsyncByteStream):
    """Goes by whole lines, since a chunk may end in the middle of an escape."""

    def __init__(self, response: httpx2.Response, error_codes: set[int]) -> None:
        self._response = response
        self._error_codes = error_codes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        unfinished = bytearray()
        async for chunk in self._response.aiter_raw():
            if end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1:
                yield self._read(bytes(unfinished) + chunk[:end])
                unfinished.clear()
            unfinished += chunk[end:]
        yield self._read(bytes(unfinished))

    async def aclose(self) -> None:
        await self._response.aclose()

    def _read(self, lines: bytes) -> bytes:
        self._error_codes.update(map(int, _ERROR_CODE.findall(lines)))
        return mended(lines)
