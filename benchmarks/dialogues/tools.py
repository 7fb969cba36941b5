"""An MCP server that gives the recorded results, and notes what reaches it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import uvicorn
from mcp.server.lowlevel import Server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent, Tool

from atende_engine.core.types import Json
from benchmarks.dialogues.recording import Call

HOST = "127.0.0.1"
SERVER = "business"

_TYPES = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}


class RecordedTools:
    def __init__(self, calls: Sequence[Call]) -> None:
        self.names = sorted({call.tool for call in calls})
        self._tools = [_tool(name, [call.arguments for call in calls if call.tool == name]) for name in self.names]
        self.due: list[Call] = []
        """The calls of the round in hand that have yet to arrive."""
        self.received: list[Call] = []
        """In the dialogue in hand."""

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Gives its URL."""
        mcp = Server(SERVER, on_list_tools=self._list, on_call_tool=self._call)
        app = mcp.streamable_http_app(json_response=True, stateless_http=True)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        with socket.create_server((HOST, 0)) as listener:
            task = asyncio.create_task(server.serve([listener]))
            try:
                yield f"http://{HOST}:{listener.getsockname()[1]}/mcp"
            finally:
                server.should_exit = True
                await task

    async def _list(self, context: object, params: object) -> ListToolsResult:
        return ListToolsResult(tools=self._tools)

    async def _call(self, context: object, params: CallToolRequestParams) -> CallToolResult:
        """A call that is made again gets its latest result."""
        unknown = Call(tool=params.name, arguments=params.arguments or {}, result="Error: no such call was recorded")
        call = next((each for each in [*self.due, *self.received[::-1]] if each.request == unknown.request), unknown)
        if call in self.due:
            self.due.remove(call)
        self.received.append(call)
        return CallToolResult(content=[TextContent(type="text", text=call.result)], is_error=call.has_failed)


def _tool(name: str, uses: Sequence[Json]) -> Tool:
    """A param has the types that it was given, and is required if it was always given."""
    properties: Json = {}
    for param in dict.fromkeys(param for use in uses for param in use):
        types = sorted({_TYPES[type(use[param])] for use in uses if param in use})
        properties[param] = {"type": types if types[1:] else types[0]}
    required = [param for param in properties if all(param in use for use in uses)]
    schema = {"type": "object", "properties": properties, "required": required}
    return Tool(name=name, description=name.replace("_", " "), input_schema=schema)
