"""Tool servers in a business file."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from atende_engine.shapes import Json
from atende_engine.tools.server import NewToolServer
from atende_server.cli.apply.entry import Entry
from atende_server.cli.client import Api


class ToolServerEntry(NewToolServer, Entry):
    noun: ClassVar = "tool server"
    route: ClassVar = "/ai/tool-servers"

    @classmethod
    def stored(cls, api: Api, entries: Sequence[Self]) -> Iterator[Json]:
        """The server never shows the headers, but says whether they are the file's."""
        secrets = {entry.name: {"headers": entry.headers or {}} for entry in entries}
        for stored in api.listed(cls.route):
            if headers := secrets.get(stored["name"]):
                is_same = api.call("POST", f"{cls.route}/{stored['id']}/compare", headers)["same"]
                yield stored | headers if is_same else stored

    def body(self) -> Json:
        # Taking `end_user_tools` out of the file must close them.
        return self.model_dump(mode="json") | {"headers": self.headers or {}}

    def remark(self, saved: Json) -> str | None:
        reason = saved.get("unavailable_reason")
        return f'Tool server "{self.name}" is saved, but its tools are unavailable: it {reason}.' if reason else None
