"""A customer's tool servers: keeping them, knowing their tools, and calling one."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Annotated, Protocol, cast

from pydantic import BaseModel, Field

from atende_engine.core.clock import Clock
from atende_engine.core.errors import AtendeError, Invalid, did_you_mean
from atende_engine.core.types import Json, Key, NotBlank
from atende_engine.core.url_guard import UrlGuard
from atende_engine.mcp.faults import ServerDown, TurnedAway
from atende_engine.mcp.health import Health, Look
from atende_engine.mcp.tool import Tool, ToolOutput
from atende_engine.storage.database import Database
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.secrets import Headers, Vault, headers_text, headers_to_send

MAX_TOOL_SERVERS = 20


class GivenHeaders(BaseModel):
    headers: Headers | None = Field(default=None, repr=False)
    """Left out, they stay as they are."""


class ToolServerFields(BaseModel):
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
    url: Annotated[str, Field(max_length=2000), NotBlank]
    read_only_tools: list[Key] = Field(default_factory=list, max_length=500)
    end_user_tools: list[Key] = Field(default_factory=list, max_length=500)


class NewToolServer(ToolServerFields, GivenHeaders):
    pass


class ToolServerChange(NewToolServer, Revision):
    pass


class ToolServer(ToolServerFields, Resource):
    sealed_headers: str | None = Field(default=None, repr=False)
    listing: list[Tool] | None = None
    """Its tools when it last answered, so that they are known while it is down. None if it never has."""

    def __hash__(self) -> int:
        return hash((self.id, self.revision))

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in self.listing or ()]


class ShownToolServer(ToolServer):
    tools: list[str]
    available: bool
    unavailable_reason: str | None


class ToolSession(Protocol):
    async def list_tools(self) -> list[Tool]: ...

    async def call(
        self, name: str, arguments: Json, meta: Json, before: Callable[[], Awaitable[None]], *, is_read: bool
    ) -> ToolOutput: ...


class ToolServers:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        vault: Vault,
        guard: UrlGuard,
        stand_in: Callable[[str], ToolSession] | None = None,
    ) -> None:
        """`stand_in` gives what takes a server's place, by its name."""
        self._stand_in = stand_in
        self._db = db
        self._vault = vault
        self._guard = guard
        self._table = Table(db, clock, "tool_servers", ToolServer, ["name"], cached=True)
        self.health = Health()

    async def create(self, customer_id: str, new: NewToolServer) -> ShownToolServer:
        if len(await self._table.all(customer_id)) >= MAX_TOOL_SERVERS:
            raise Invalid(f"a customer has at most {MAX_TOOL_SERVERS} tool servers; delete one first")
        fields = {**dict(new), "sealed_headers": self._sealed(new)}
        server, look = await self._tried(self._table.new(customer_id, fields))
        await self._db.commit(customer_id, self._table.insert(server))
        self.health.note(server.id, look)
        return self._shown(server)

    async def get(self, customer_id: str, id: str) -> ShownToolServer:
        await self._look_at([await self._table.get(customer_id, id)], for_a_reader=True)
        return self._shown(await self._table.get(customer_id, id))

    async def page(self, customer_id: str, paging: Paging) -> Page[ShownToolServer]:
        await self.current(customer_id, for_a_reader=True)
        page = await self._table.page(customer_id, paging)
        return Page(data=[self._shown(server) for server in page.data], next_page_token=page.next_page_token)

    async def replace(self, customer_id: str, id: str, change: ToolServerChange) -> ShownToolServer:
        before = await self._table.get(customer_id, id)
        has_moved = change.url != before.url
        if change.headers is None and before.sealed_headers and has_moved:
            # Or whoever may edit a tool server could have its secrets sent to them.
            raise Invalid("headers: required again when url changes")
        sealed = before.sealed_headers if change.headers is None else self._sealed(change)
        revised = self._table.revised(before, change, headers=None, sealed_headers=sealed)
        if change.name != before.name:
            raise Invalid("name: cannot change, since agents and disabled_actions name its tools by it")
        server, look = await self._tried(revised)
        await self._db.commit(customer_id, self._table.update(server))
        self.health.note(id, look)
        return self._shown(server)

    async def delete(self, customer_id: str, id: str) -> None:
        await self._db.commit(customer_id, self._table.delete(customer_id, id))
        self.health.forget(id)

    async def holds(self, customer_id: str, id: str, given: GivenHeaders) -> bool:
        """Whether saving these would change nothing."""
        kept = (await self._table.get(customer_id, id)).sealed_headers
        return given.headers is None or self._vault.holds(kept, headers_text(given.headers))

    async def current(self, customer_id: str, *, for_a_reader: bool = False) -> list[ToolServer]:
        """All of a customer's, with `health` brought up to date. It costs no query."""
        if not (servers := await self._table.all(customer_id)):
            return servers
        await self._look_at(servers, for_a_reader=for_a_reader)
        return await self._table.all(customer_id)

    async def call(
        self, server: ToolServer, tool: str, arguments: Json, meta: Json, before: Callable[[], Awaitable[None]]
    ) -> ToolOutput:
        session, began = await self._session(server), time.monotonic()
        try:
            return await session.call(tool, arguments, meta, before, is_read=tool in server.read_only_tools)
        except ServerDown as error:
            if not isinstance(error, TurnedAway):
                self.health.note(server.id, Look.since(began, error.message))
            raise

    async def _tried(self, server: ToolServer) -> tuple[ToolServer, Look]:
        """With its tools, or else why it is down: it is saved all the same."""
        await self._guard.check(server.url, "url")
        session, began = await self._session(server), time.monotonic()
        try:
            server = server.model_copy(update={"listing": await session.list_tools()})
        except ServerDown as error:
            return server, Look.since(began, error.message)
        for field in ("read_only_tools", "end_user_tools"):
            for index, name in enumerate(getattr(server, field)):
                if name not in server.tool_names:
                    hint = did_you_mean(name, server.tool_names)
                    raise Invalid(f"{field}[{index}]: the server has no tool {name!r}{hint}")
        return server, Look()

    async def _look_at(self, servers: list[ToolServer], *, for_a_reader: bool) -> None:
        probes = {server.id: partial(self._relist, server) for server in servers}
        await self.health.update(probes, for_a_reader=for_a_reader)

    async def _relist(self, server: ToolServer) -> None:
        listing = await (await self._session(server)).list_tools()
        if listing != server.listing:
            with suppress(AtendeError):  # Somebody else has just changed it, or the next look will.
                await self._db.commit(
                    server.customer_id, self._table.update(self._table.revised(server, listing=listing))
                )

    async def _session(self, server: ToolServer) -> ToolSession:
        if self._stand_in:
            return self._stand_in(server.name)
        # The SDK takes a second to import, and most installations never need it.
        module = await asyncio.to_thread(import_module, "atende_engine.mcp.session")
        headers = headers_to_send(server.sealed_headers, self._vault)
        return cast(ToolSession, module.McpSession(self._guard, server.url, headers))

    def _sealed(self, given: GivenHeaders) -> str | None:
        return self._vault.seal(headers_text(given.headers)) if given.headers else None

    def _shown(self, server: ToolServer) -> ShownToolServer:
        fault = self.health.fault(server.id)
        return ShownToolServer(**dict(server), tools=server.tool_names, available=not fault, unavailable_reason=fault)
