"""What an action can reach: the run so far, and the business's data narrowed to the run's audience."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from atende_engine.conversations.attachments import Attachment, Attachments
from atende_engine.conversations.conversations import Conversation, Conversations, Message
from atende_engine.core.clock import Clock
from atende_engine.core.language import Language, language_of
from atende_engine.core.types import CamelModel, Json
from atende_engine.knowledge.manual import Manual
from atende_engine.knowledge.search import Chunk, SearchIndex
from atende_engine.mcp.servers import ToolServer, ToolServers
from atende_engine.mcp.tool import ToolOutput
from atende_engine.models.chat import ChatModel, Spend, Usage
from atende_engine.outbound.files import File, Files, Link
from atende_engine.outbound.followups import Followup, Followups
from atende_engine.outbound.mail import Mail, Mailer
from atende_engine.records.catalogues.search import CatalogueHits, CatalogueSearcher
from atende_engine.records.display import Display
from atende_engine.records.editing import RunRecords, Write
from atende_engine.records.store import RecordStore
from atende_engine.runs.task import Responded, Step, Task
from atende_engine.search.pages import WebPage, WebSearch
from atende_engine.search.spotlight import Hit, Spotlight
from atende_engine.sql.queries import Queries, QueriesView
from atende_engine.storage.database import Statement
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.usage import Spending


class ActionListing(CamelModel):
    name: str
    description: str
    parameters: Json
    effect: str
    end_user: bool
    available: bool
    unavailable_reason: str | None


class Withdrawal(NamedTuple):
    """What takes back a request that waits for approval, with all its effects."""

    effects: str
    """In the words that the person was told."""
    fingerprints: list[str]
    statements: list[Statement]


@dataclass(frozen=True)
class Services:
    """The installation's parts, for every customer. Actions reach them only through a `RunContext`."""

    clock: Clock
    index: SearchIndex
    records: RecordStore
    catalogue_search: CatalogueSearcher
    conversations: Conversations
    attachments: Attachments
    queries: Queries
    spotlight: Spotlight
    manual: Manual
    listing: Callable[[Audience], Awaitable[list[ActionListing]]]
    files: Files
    followups: Followups
    mailer: Mailer
    web: WebSearch | None
    spending: Spending
    tool_servers: ToolServers
    withdrawal: Callable[[Conversation, str], Awaitable[Withdrawal | None]]


class Gate(Protocol):
    async def check(self, summary: str, *, risky: bool, own_lead: bool, writes: Sequence[Write]) -> None:
        """Raises if a rule refuses the effect, or it must wait for a yes."""

    @property
    def start(self) -> Callable[[str], Awaitable[None]]: ...


@dataclass(frozen=True)
class RunContext:
    _services: Services
    run_id: str
    audience: Audience
    conversation: Conversation | None
    task: Task
    finished: Sequence[Step]
    model: ChatModel
    spend: Spend
    """Counts a model call that was not made through `model`."""
    may_ask: bool
    """Whether an action that lacks a detail may raise `Pause` for it. A caller's plan is run exactly, so it may not."""
    write_answer: Callable[["RunContext"], Awaitable[Responded]]
    """Has the model answer from the steps that have finished."""
    lead_id: str | None = None
    """In a conversation, the end user's lead when the run was last taken up."""
    gate: Gate | None = None
    """Only a write or an outside effect has one."""
    staged: list[Statement] = field(default_factory=list)
    """A write's changes. They commit with its journal entry; if a guard raises `Conflict`, the action runs again."""
    notes: Json = field(default_factory=dict)
    """Kept across a confirmation, so that what a model worked out is exactly what gets done."""

    async def prepare(
        self, summary: str, *, risky: bool = False, own_lead: bool = False, writes: Sequence[Write] = ()
    ) -> Gate:
        """The first half of `about_to`, for an action with costly work to do between the yes and its effect."""
        if not self.gate:
            raise TypeError("only an action declared as a write or an outside effect may have one")
        await self.gate.check(summary, risky=risky, own_lead=own_lead, writes=writes)
        return self.gate

    async def about_to(
        self, summary: str, *, risky: bool = False, own_lead: bool = False, writes: Sequence[Write] = ()
    ) -> None:
        """Call this last before an effect, with what exactly it will do, as an infinitive phrase for the asker.

        It returns once the effect may happen. If the asker must confirm first, it raises, and after their yes the
        action runs again. `risky` asks for that confirmation whatever the plan's origin, and `own_lead` says that the
        effect only changes the end user's own lead. `writes` are the records that it changes, for the rules to judge.
        """
        gate = await self.prepare(summary, risky=risky, own_lead=own_lead, writes=writes)
        await gate.start(summary)

    @property
    def language(self) -> Language:
        return self.task.language or language_of(self.audience.customer.locale)

    @property
    def display(self) -> Display:
        return Display.of(self.audience.customer, self.language)

    def say(self, text: str, /, **values: object) -> str:
        return self.audience.customer.say(text, self.language, **values)

    @property
    def now(self) -> datetime:
        """In the customer's time zone."""
        return self._services.clock().astimezone(ZoneInfo(self.audience.customer.time_zone))

    def local(self, timestamp: str) -> datetime:
        return datetime.fromisoformat(timestamp).astimezone(ZoneInfo(self.audience.customer.time_zone))

    @property
    def records(self) -> RunRecords:
        return RunRecords(self._services.records, self)

    @property
    def queries(self) -> QueriesView:
        return QueriesView(self._services.queries, self.audience)

    async def search(self, query: str, limit: int) -> list[Chunk]:
        return await self._services.index.search(self.audience, query, limit)

    async def search_catalogues(self, query: str) -> CatalogueHits:
        return await self._services.catalogue_search.search(self.records, query, self.audience.customer.locale)

    async def search_web(self, query: str) -> list[WebPage]:
        web = self._services.web
        if not (web and web.model):
            return await web.search(query, self.language, self.spend) if web else []
        async with self._services.spending.call(self.audience.customer, web.model) as charge_customer:

            def spend(usage: Usage) -> None:
                self.spend(usage)
                charge_customer(usage)

            return await web.search(query, self.language, spend)

    async def send_mail(self, mail: Mail) -> str:
        return await self._services.mailer.send(self.audience.customer, mail)

    async def call_tool(
        self, server: ToolServer, tool: str, arguments: Json, before: Callable[[], Awaitable[None]]
    ) -> ToolOutput:
        """Who is asking goes beside the arguments, where no plan can write."""
        caller = {"customer_id": self.audience.customer.id, "run_id": self.run_id, "end_user": await self.records.who()}
        return await self._services.tool_servers.call(server, tool, arguments, {"atende/caller": caller}, before)

    async def draft_followup(self, message: str, at: datetime, key: str | None) -> tuple[Followup, list[Statement]]:
        """About the conversation with that key, or else the run's."""
        key = key or (self.conversation.key if self.conversation else None)
        return await self._services.followups.draft(self.audience, self.run_id, message, at, key)

    async def coming_followups(self, id: str | None = None) -> list[Followup]:
        return await self._services.followups.coming(self.audience, await self.records.lead_id(), id)

    def cancelling(self, followup: Followup) -> Statement:
        return self._services.followups.cancelling(followup)

    async def withdrawal(self, fingerprint: str) -> Withdrawal | None:
        """Of this conversation's pending request that has that effect."""
        return await self._services.withdrawal(self.conversation, fingerprint) if self.conversation else None

    async def keep_file(self, file: File) -> Link:
        return await self._services.files.keep(self.audience.customer.id, self.run_id, file)

    async def file(self, id: str) -> File:
        """A file that one of the customer's runs made. `NotFound` once it has expired, and for an end user."""
        return await self._services.files.get(self.audience, id)

    async def spotlight(self, query: str, limit: int) -> list[Hit]:
        return await self._services.spotlight.search(self.audience, query, limit, run_id=self.run_id)

    @property
    def manual(self) -> Manual:
        return self._services.manual

    async def catalogue(self) -> list[ActionListing]:
        return await self._services.listing(self.audience)

    async def attachment(self, id: str) -> Attachment:
        """`id` must come from a part of one of `messages`, and never from a plan."""
        return await self._services.attachments.get(self.audience.customer.id, id)

    async def attachment_content(self, id: str) -> bytes:
        """As for `attachment`."""
        return await self._services.attachments.content(self.audience.customer.id, id)

    async def messages(self, count: int) -> list[Message]:
        """The conversation's newest messages, oldest first; none if the run has no conversation."""
        return await self._services.conversations.last(self.conversation, count) if self.conversation else []
