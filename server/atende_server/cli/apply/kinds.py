"""The kinds of resource that a business file can hold."""

import asyncio
from base64 import b64encode
from hashlib import sha256
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from atende_engine.core.types import Json, NotBlank
from atende_engine.knowledge.documents import FileReader
from atende_engine.knowledge.formats.reading import within_limit
from atende_engine.mcp.servers import NewToolServer
from atende_engine.outbound.webhooks import NewWebhook
from atende_engine.rules.rule import NewRule
from atende_engine.sql.query import Query
from atende_engine.sql.tags import NewSmartTag
from atende_server.cli.apply.agents import AgentEntry, ChannelEntry
from atende_server.cli.apply.credentials import CredentialEntry
from atende_server.cli.apply.customer import CustomerEntry
from atende_server.cli.apply.entry import Entry, FileBeside
from atende_server.cli.apply.imports import ImportEntry
from atende_server.cli.apply.records import CollectionEntry, RecordEntry
from atende_server.cli.apply.routers import RouterEntry

_OUR_MARK = "apply:"
"""How the `external_id` of a document made here starts."""


AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class DocumentEntry(Entry):
    noun: ClassVar = "document"
    route: ClassVar = "/ai/documents"
    named_by: ClassVar = "title"
    is_deleted_when_left_out: ClassVar = True

    title: Annotated[str, Field(max_length=250), NotBlank]
    visibility: Annotated[Literal["public", "internal"], AnyCase]
    file: FileBeside | None = None
    text: Annotated[str, NotBlank] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.file is None) == (self.text is None):
            raise ValueError("give either file or text")
        return self

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        return str(stored["external_id"]).removeprefix(_OUR_MARK) if cls.is_ours(stored) else None

    @classmethod
    def is_ours(cls, stored: Json) -> bool:
        return str(stored.get("external_id")).startswith(_OUR_MARK)

    def body(self) -> Json:
        fields = {"title": self.title, "visibility": self.visibility, "external_id": _OUR_MARK + self.title}
        if self.file:
            return fields | {"filename": self.file.name, "content": b64encode(self._content()).decode()}
        return fields | {"text": self.text}

    def differences(self, stored: Json) -> list[str]:
        same = {
            "title": stored["title"] == self.title,
            "visibility": stored["visibility"] == self.visibility,
            "filename": (stored.get("filename") or None) == (self.file and self.file.name),
            "content": stored["checksum"] == sha256(self._content()).hexdigest(),
            "outdated": not stored.get("outdated"),
        }
        return [field for field, is_same in same.items() if not is_same]

    def replacement(self, stored: Json) -> Json:
        return self.body()

    def remark(self, saved: Json) -> str | None:
        return f"Warning: {self.title}: {' '.join(saved['warnings'])}" if saved.get("warnings") else None

    def check(self) -> None:
        if self.file:
            asyncio.run(FileReader().read(self.file.name, self._content()))
        within_limit(len(self.text or ""))

    def _content(self) -> bytes:
        return self.file.read_bytes() if self.file else (self.text or "").encode()


class SmartTagEntry(NewSmartTag, Entry):
    noun: ClassVar = "smart tag"
    route: ClassVar = "/ai/smart-tags"

    def body(self) -> Json:
        # Taking `end_user` out of the file must close the tag.
        return self.model_dump(mode="json")

    def check(self) -> None:
        Query.read(self.sql)


class WebhookEntry(NewWebhook, Entry):
    noun: ClassVar = "webhook"
    route: ClassVar = "/ai/webhooks"
    named_by: ClassVar = "url"

    def remark(self, saved: Json) -> str | None:
        return f'The secret of webhook "{self.url}", shown only now: {saved["secret"]}' if "secret" in saved else None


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


class RuleEntry(NewRule, Entry):
    noun: ClassVar = "rule"
    route: ClassVar = "/ai/rules"

    def body(self) -> Json:
        # Taking `when` out of the file must make the rule apply always.
        return self.model_dump(mode="json")


class Business(BaseModel):
    """The whole file. Its lists are applied in this order, so an entry may refer to one above it."""

    model_config = ConfigDict(extra="forbid")

    customer: CustomerEntry | None = None
    documents: list[DocumentEntry] = Field(default_factory=list)
    collections: list[CollectionEntry] = Field(default_factory=list)
    records: list[RecordEntry] = Field(default_factory=list)
    imports: list[ImportEntry] = Field(default_factory=list)
    smart_tags: list[SmartTagEntry] = Field(default_factory=list)
    webhooks: list[WebhookEntry] = Field(default_factory=list)
    tool_servers: list[ToolServerEntry] = Field(default_factory=list)
    rules: list[RuleEntry] = Field(default_factory=list)
    credentials: list[CredentialEntry] = Field(default_factory=list)
    channels: list[ChannelEntry] = Field(default_factory=list)
    agents: list[AgentEntry] = Field(default_factory=list)
    routers: list[RouterEntry] = Field(default_factory=list)
