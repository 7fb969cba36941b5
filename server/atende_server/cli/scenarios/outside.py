"""What a scenario has in place of the mail server, the web and the business's tool servers."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from pydantic import JsonValue, TypeAdapter

from atende_engine.core.language import Language
from atende_engine.core.types import Json
from atende_engine.engine import StandIns
from atende_engine.mcp.faults import ToolFailed
from atende_engine.mcp.tool import Tool, ToolOutput
from atende_engine.models.chat import Spend
from atende_engine.outbound.mail import Mail, Mailer
from atende_engine.search.pages import WebPage
from atende_engine.tenancy.customers import Customer

WEB_SEARCH = "webSearch"
PAGES = TypeAdapter(list[WebPage])


@dataclass
class Outside:
    listings: Mapping[str, list[Tool]]
    """By the tool server's name."""
    answers: Mapping[str, JsonValue]
    has_web_search: bool
    mails: list[Mail] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """The tools that were called, and have no given answer."""

    @property
    def stand_ins(self) -> StandIns:
        web = _Web(self) if self.has_web_search or WEB_SEARCH in self.answers else None
        return StandIns(_Mailbox(self.mails), web, partial(_ToolServer, self))

    def answer_of(self, tool: str) -> JsonValue:
        if tool not in self.answers:
            self.unanswered.append(tool)
            raise ToolFailed("the scenario gives no answer for this tool")
        return self.answers[tool]


class _Mailbox(Mailer):
    def __init__(self, mails: list[Mail]) -> None:
        self._mails = mails

    def lacks(self, customer: Customer) -> None:
        return None

    async def send(self, customer: Customer, mail: Mail) -> str:
        self._mails.append(mail)
        return f"<{len(self._mails)}@example.com>"


@dataclass
class _Web:
    outside: Outside
    model: str | None = None

    async def search(self, query: str, language: Language, spend: Spend) -> list[WebPage]:
        return PAGES.validate_python(self.outside.answer_of(WEB_SEARCH))


@dataclass(frozen=True)
class _ToolServer:
    outside: Outside
    server: str

    async def list_tools(self) -> list[Tool]:
        return self.outside.listings[self.server]

    async def call(
        self, name: str, arguments: Json, meta: Json, before: Callable[[], Awaitable[None]], *, is_read: bool
    ) -> ToolOutput:
        await before()
        answer = self.outside.answer_of(f"{self.server}.{name}")
        return ToolOutput(text=answer) if isinstance(answer, str) else ToolOutput(data=answer)
