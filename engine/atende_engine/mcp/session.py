"""Talking to an MCP server through the official SDK. Each exchange has its own session, so no two people share one."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import cast

import httpx2
from mcp import Client, MCPError, SessionNotFoundError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND, Implementation, RequestParamsMeta

from atende_engine.core.errors import AtendeError
from atende_engine.core.surrogates import mended
from atende_engine.core.types import Json
from atende_engine.core.url_guard import UrlGuard, cause_of
from atende_engine.mcp.faults import AnswerLost, ServerDown, ServerFailed, SessionExpired, ToolFailed, TurnedAway
from atende_engine.mcp.tool import Tool, ToolOutput

GOODBYE_SECONDS = 1
HURRIED_GOODBYE_SECONDS = 0.2
"""Once time is up: it fits in the margin that a turn keeps for its reply."""

_ERROR_CODE = re.compile(rb'"code"\s*:\s*(-?\d{1,19})')

CONNECT_SECONDS = 20
"""A server that sleeps when it is idle takes long to wake."""
CALL_SECONDS = 30
MAX_TOOLS = 500
MAX_LISTING_CHARACTERS = 2**20
MAX_ERROR_CHARACTERS = 1000

_TOOL_NAME = re.compile(r"[\w ./:-]{1,128}")
"""Looser than MCP's own advice. A name goes into the planner's schema, where any other could fail every plan."""
_TURNED_AWAY = {401, 403, 429}
"""HTTP statuses which say that a request was not looked at."""
_NO_SESSION = re.compile(r"(?:not found: )?session (?:not found|(?:has )?expired|(?:has been )?terminated)", re.I)
_SHORTEST_SECRET = 7


class McpTransport(httpx2.AsyncBaseTransport):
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


class McpSession:
    def __init__(self, guard: UrlGuard, url: str, headers: Mapping[str, str]) -> None:
        self._url = url
        self._headers = headers
        self._wire = McpTransport(guard)

    async def list_tools(self) -> list[Tool]:
        """Every page, or `ServerDown`."""
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                try:
                    listed = await self._pages()
                except SessionNotFoundError:
                    listed = await self._pages()
        except AtendeError:
            raise
        except Exception as error:
            raise ServerDown(self._cause(error)) from None
        return await asyncio.to_thread(lambda: [Tool.of(each) for each in listed if _TOOL_NAME.fullmatch(each["name"])])

    async def call(
        self, name: str, arguments: Json, meta: Json, before: Callable[[], Awaitable[None]], *, is_read: bool
    ) -> ToolOutput:
        """`before` is awaited once the server is known to be there; what it raises is passed on."""
        with suppress(SessionExpired):
            return await self._call(name, arguments, meta, before, is_read=is_read)
        return await self._call(name, arguments, meta, before, is_read=is_read)

    async def _pages(self) -> list[Json]:
        """An empty cursor is a cursor. Some servers mean the end by it, and then start over or refuse it."""
        listed: dict[str, Json] = {}
        cursor, followed, size = None, set[str](), 0
        async with self._client() as client:
            while True:
                try:
                    page = await client.list_tools(cursor=cursor)
                except MCPError as error:
                    was_refused = self._wire.status == 400 or (self._wire.status in (200, 500) and self._message(error))
                    if cursor == "" and was_refused:
                        break
                    raise
                tools = (tool for tool in page.tools if tool.name not in listed)
                new = {tool.name: tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in tools}
                listed |= new
                size += len(json.dumps(new, ensure_ascii=False, separators=(",", ":")))
                if len(listed) > MAX_TOOLS or size > MAX_LISTING_CHARACTERS:
                    raise ServerDown(f"lists more than {MAX_TOOLS} tools, or 1 MiB of them")
                if (cursor := page.next_cursor) is None or (cursor in followed and not new):
                    break
                followed.add(cursor)
        return list(listed.values())

    async def _call(
        self, name: str, arguments: Json, meta: Json, before: Callable[[], Awaitable[None]], *, is_read: bool
    ) -> ToolOutput:
        stage, result = "connecting", None
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as limit, self._client() as client:
                limit.reschedule(None)
                stage = "ours"
                await before()
                stage = "sent"
                limit.reschedule(asyncio.get_running_loop().time() + CALL_SECONDS)
                try:
                    result = await client.call_tool(name, arguments, meta=cast(RequestParamsMeta, meta))
                except SessionNotFoundError as error:
                    failure = self._failure(error)
                    if is_read or await self._has_expired(client, error):
                        raise SessionExpired("ended the session before the call (HTTP 404)") from None
                    raise failure from None
        except Exception as error:
            if stage == "ours" or isinstance(error, AtendeError):
                raise
            if not result:
                raise (self._failure(error) if stage == "sent" else ServerDown(self._cause(error))) from None
        outcome = ToolOutput.of(result.model_dump(mode="json", by_alias=True))
        if result.is_error:
            raise ToolFailed(self._shown(outcome.text or str(outcome.data or "")))
        return outcome

    async def _has_expired(self, client: Client, error: MCPError) -> bool:
        """A gateway may pass on a 404 from behind a tool that ran, so the session must be shown to be gone."""
        if _NO_SESSION.fullmatch(self._message(error)):
            return True
        try:
            await client.session.send_ping()
        except MCPError as answer:
            return isinstance(answer, SessionNotFoundError)
        return False

    def _failure(self, error: Exception) -> AtendeError:
        """Of a call that was sent."""
        if isinstance(self._wire.fault, httpx2.ConnectError):
            return ServerDown(self._cause(error))
        if self._wire.status in _TURNED_AWAY:
            return TurnedAway(self._cause(error))
        if not (message := self._message(error)):
            return AnswerLost(self._cause(error))
        was_refused = isinstance(error, MCPError) and error.code in (INVALID_PARAMS, METHOD_NOT_FOUND)
        return ToolFailed(message) if was_refused else ServerFailed(message)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return "did not answer in time"
        if isinstance(fault := self._wire.fault or error.__cause__, httpx2.HTTPError):
            return cause_of(fault)
        status = f"answered HTTP {self._wire.status}" if self._wire.status >= 300 else None
        if message := self._message(error):
            return f"{status or 'answered with an error'}: {message}"
        return status or "gave no valid MCP answer"

    def _message(self, error: Exception) -> str:
        """Of a JSON-RPC error that the server itself sent, or else empty."""
        if not isinstance(error, MCPError) or error.code not in self._wire.error_codes:
            return ""
        return self._shown(error.message)

    def _shown(self, message: str) -> str:
        """A server's error may quote a header, which is a secret."""
        message = message.strip() or "it gave no reason"
        for word in " ".join(self._headers.values()).split():
            if len(word) >= _SHORTEST_SECRET:
                message = message.replace(word, "…")
        return message[:MAX_ERROR_CHARACTERS]

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        try:
            async with httpx2.AsyncClient(transport=self._wire, headers=self._headers, timeout=None) as http:
                transport = streamable_http_client(self._url, http_client=http, keep_open_on_network_error=True)
                async with Client(
                    transport,
                    client_info=Implementation(name="atende", version="1"),
                    validate_tool_results=False,  # It would cost a listing a call, and an effect has happened by then.
                    input_required_max_rounds=0,  # Each round sends the call again.
                ) as client:
                    yield client
        except ExceptionGroup as group:
            raise _first(group) from _first(group).__cause__


def _first(error: Exception) -> Exception:
    """The SDK's task groups wrap whatever passes through them."""
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
