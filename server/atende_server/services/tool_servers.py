"""`/ai/tool-servers`."""

from dataclasses import dataclass

from atende_engine.mcp.servers import GivenHeaders, NewToolServer, ShownToolServer, ToolServerChange, ToolServers
from atende_engine.storage.tables import Page
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ToolServerService:
    servers: ToolServers

    async def CreateToolServer(self, call: Call) -> ShownToolServer:
        return await self.servers.create(call.customer.id, call.read(NewToolServer))

    async def ListToolServers(self, call: Call) -> Page[ShownToolServer]:
        return await self.servers.page(call.customer.id, call.paging)

    async def GetToolServer(self, call: Call) -> ShownToolServer:
        return await self.servers.get(call.customer.id, call.request.id)

    async def ReplaceToolServer(self, call: Call) -> ShownToolServer:
        return await self.servers.replace(call.customer.id, call.request.id, call.read(ToolServerChange))

    async def DeleteToolServer(self, call: Call) -> None:
        await self.servers.delete(call.customer.id, call.request.id)

    async def CompareToolServer(self, call: Call) -> dict[str, bool]:
        return {"same": await self.servers.holds(call.customer.id, call.request.id, call.read(GivenHeaders))}
