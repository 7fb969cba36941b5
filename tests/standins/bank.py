"""A real MCP server, on the official SDK, that a test can watch, hold, stop and start again."""

import asyncio
import socket
import threading
from typing import NamedTuple

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from tests.e2e.harness import eventually


class Call(NamedTuple):
    tool: str
    arguments: dict
    caller: dict
    headers: dict


class Balance(BaseModel):
    valor: str


class Bank:
    """`old` makes it refuse the newer protocol, so that it is spoken to with a handshake and sessions."""

    def __init__(self, mcp=None, *, old=False, **options):
        self.mcp = mcp or self._tools()
        self.balances = {"usr_ana": "R$ 1.250,00", "usr_bia": "R$ 7,77"}
        self.calls = []
        self.is_holding = False
        """Whether a transfer, once made, goes unanswered."""
        self.refuse = lambda headers: None
        """Gives the HTTP status to turn a request away with, if any."""
        self.port = 0
        self._old, self._options = old, options

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/mcp"

    @property
    def transfers(self):
        return [call.arguments for call in self.calls if call.tool == "transferir"]

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._app = self.mcp.streamable_http_app(**self._options)
        config = uvicorn.Config(self._serve, interface="asgi3", log_config=None, timeout_graceful_shutdown=0)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)
        return self

    def stop(self, *_):
        self._server.should_exit = True
        self._thread.join()

    __enter__, __exit__ = start, stop

    async def _serve(self, scope, receive, send):
        headers = {name.decode(): value.decode() for name, value in scope.get("headers", ())}
        is_too_new = self._old and headers.get("mcp-method") == "server/discover"
        status = scope["type"] == "http" and (400 if is_too_new else self.refuse(headers))
        await (PlainTextResponse("no", status) if status else self._app)(scope, receive, send)

    def _note(self, tool, context, **arguments):
        caller = context.request_context.meta["atende/caller"]
        self.calls.append(Call(tool, arguments, caller, dict(context.headers)))
        return caller["end_user"]

    def _tools(self):
        mcp = MCPServer("banco", log_level="CRITICAL")

        @mcp.tool(annotations={"readOnlyHint": True})
        async def saldo(context: Context) -> Balance:
            """O saldo da conta de quem pergunta."""
            person = self._note("saldo", context)
            if not person or person["ref"] not in self.balances:
                raise ToolError("Não há conta.")
            return Balance(valor=self.balances[person["ref"]])

        @mcp.tool(title="Transferência")
        async def transferir(para: str, valor: float, context: Context) -> str:
            """Transfere dinheiro para outra pessoa."""
            self._note("transferir", context, para=para, valor=valor)
            while self.is_holding:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            if valor > 1000:
                raise ToolError("Saldo insuficiente.")
            return f"Comprovante {len(self.transfers)}"

        @mcp.tool()
        async def contas(context: Context) -> dict[str, str]:
            """Os saldos de todos os clientes."""
            self._note("contas", context)
            return self.balances

        return mcp
