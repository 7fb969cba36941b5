"""Talking to an MCP server through the official SDK. Each exchange has its own session, so no two people share one."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import cast

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND, Implementation, RequestParamsMeta

from atende_engine.errors import AtendeError
from atende_engine.shapes import Json
from atende_engine.tools.faults import AnswerLost, ServerDown, ToolFailed, TurnedAway
from atende_engine.tools.tool import Outcome, Tool
from atende_engine.url_guard import UrlGuard, cause_of

CONNECT_SECONDS = 5
CALL_SECONDS = 30
GOODBYE_SECONDS = 1
HURRIED_GOODBYE_SECONDS = 0.2
"""Once time is up: it fits in the margin that a turn keeps for its reply."""
MAX_TOOLS = 500
MAX_LISTING_CHARACTERS = 2**20
MAX_ERROR_CHARACTERS = 1000

_TOOL_NAME = re.compile(r"[\w ./:-]{1,128}")
"""Looser than MCP's own advice. A name goes into the planner's schema, where any other could fail every plan."""
_TURNED_AWAY = {401, 403, 429}
"""HTTP statuses which say that a request was not looked at."""


class _Wire(httpx2.AsyncBaseTransport):
    """Remembers why a request did not get through, which the SDK does not pass on."""

    def __init__(self, guard: UrlGuard) -> None:
        self._transport = guard.streaming_transport()
        self.status = 0
        """Of the last request's answer."""
        self.fault: httpx2.HTTPError | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "DELETE":
            return await self._goodbye(request)
        # What becomes of a notification, or of an answer to a ping, says nothing of the call that is under way.
        if request.method != "POST" or not {"id", "method"} <= json.loads(await request.aread()).keys():
            return await self._transport.handle_async_request(request)
        self.status, self.fault = 0, None
        try:
            response = await self._transport.handle_async_request(request)
        except httpx2.HTTPError as error:
            self.fault = error
            raise
        self.status = response.status_code
        return response

    async def _goodbye(self, request: httpx2.Request) -> httpx2.Response:
        """A server that hangs, before its answer or within it, must not hold up the end of its session."""
        is_hurried = (task := asyncio.current_task()) and task.cancelling()
        async with asyncio.timeout(HURRIED_GOODBYE_SECONDS if is_hurried else GOODBYE_SECONDS):
            response = await self._transport.handle_async_request(request)
            await response.aclose()
        return httpx2.Response(response.status_code)

    def cause(self, error: BaseException) -> str:
        if isinstance(error, TimeoutError):
            return "did not answer in time"
        if isinstance(fault := self.fault or error.__cause__, httpx2.HTTPError):
            return cause_of(fault)
        return f"answered HTTP {self.status}" if self.status >= 300 else "gave no valid MCP answer"


class Session:
    def __init__(self, guard: UrlGuard, url: str, headers: Mapping[str, str]) -> None:
        self._url = url
        self._headers = headers
        self._wire = _Wire(guard)

    async def list_tools(self) -> list[Tool]:
        """Every page, or `ServerDown`."""
        listed: list[Json] = []
        cursor, size = None, 0
        try:
            async with asyncio.timeout(CONNECT_SECONDS), self._client() as client:
                while True:
                    page = await client.list_tools(cursor=cursor)
                    listed += [tool.model_dump(mode="json", by_alias=True) for tool in page.tools]
                    size += len(page.model_dump_json(exclude_none=True))
                    if len(listed) > MAX_TOOLS or size > MAX_LISTING_CHARACTERS:
                        raise ServerDown(f"lists more than {MAX_TOOLS} tools, or 1 MiB of them")
                    if not (cursor := page.next_cursor):
                        break
        except AtendeError:
            raise
        except Exception as error:
            raise ServerDown(self._wire.cause(error)) from None
        named = {each["name"]: each for each in listed if _TOOL_NAME.fullmatch(each["name"])}
        return await asyncio.to_thread(lambda: [Tool.of(each) for each in named.values()])

    async def call(self, name: str, arguments: Json, meta: Json, before: Callable[[], Awaitable[None]]) -> Outcome:
        """`before` is awaited once the server is known to be there; what it raises is passed on."""
        stage, result = "connecting", None
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as limit, self._client() as client:
                limit.reschedule(None)
                stage = "ours"
                await before()
                stage = "sent"
                limit.reschedule(asyncio.get_running_loop().time() + CALL_SECONDS)
                result = await client.call_tool(name, arguments, meta=cast(RequestParamsMeta, meta))
        except Exception as error:
            if stage == "ours":
                raise
            if not result:
                raise self._failure(error, was_sent=stage == "sent") from None
        outcome = Outcome.of(result.model_dump(mode="json", by_alias=True))
        if result.is_error:
            raise ToolFailed((outcome.text or str(outcome.data or "it gave no reason"))[:MAX_ERROR_CHARACTERS])
        return outcome

    def _failure(self, error: Exception, *, was_sent: bool) -> AtendeError:
        wire = self._wire
        if not was_sent or isinstance(wire.fault, httpx2.ConnectError):
            return ServerDown(wire.cause(error))
        if wire.status in _TURNED_AWAY:
            return TurnedAway(wire.cause(error))
        if isinstance(error, MCPError) and error.code in (INVALID_PARAMS, METHOD_NOT_FOUND):
            return ToolFailed(error.message[:MAX_ERROR_CHARACTERS])
        return AnswerLost(wire.cause(error))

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
