"""A tool server, as a customer describes it and as it is stored."""

from typing import Annotated

from pydantic import BaseModel, Field

from atende_engine.shapes import Key, NotBlank
from atende_engine.storage.tables import Resource, Revision
from atende_engine.tenancy.headers import Headers
from atende_engine.tools.tool import Tool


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
