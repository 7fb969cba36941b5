"""Tool servers in a business file."""

from typing import ClassVar

from atende_engine.core.types import Json
from atende_engine.mcp.servers import NewToolServer
from atende_server.cli.apply.entry import Entry


class ToolServerEntry(NewToolServer, Entry):
    noun: ClassVar = "tool server"
    route: ClassVar = "/ai/tool-servers"

    def secrets(self) -> Json:
        return {"headers": self.headers or {}}

    def body(self) -> Json:
        # Taking `end_user_tools` out of the file must close them.
        return self.model_dump(mode="json") | self.secrets()

    def remark(self, saved: Json) -> str | None:
        reason = saved.get("unavailable_reason")
        return f'Tool server "{self.name}" is saved, but its tools are unavailable: it {reason}.' if reason else None
