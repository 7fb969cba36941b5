"""Channels and agents in a business file."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from pydantic import ConfigDict, Field

from atende_engine.agents.agents import MAX_INSTRUCTIONS, GivenExternal, Mode
from atende_engine.channels.channels import NewChannel
from atende_engine.core.types import Id, Json, Key, Name
from atende_server.cli.apply.credentials import ModelEntry
from atende_server.cli.apply.entry import Entry
from atende_server.cli.apply.references import References
from atende_server.cli.apply.source import Place
from atende_server.cli.client import Api


class ChannelEntry(NewChannel, Entry):
    noun: ClassVar = "channel"
    route: ClassVar = "/ai/channels"

    def body(self) -> Json:
        body = {field: value for field, value in super().body().items() if value is not None}
        if "allowlist" in body:  # An open channel shows an empty list too, and must differ from this.
            body.setdefault("restricted", True)
        if "connector" in self.model_fields_set:  # Only `connector: null` removes one.
            body["connector"] = self.connector and self.connector.model_dump(exclude_none=True)
        return body

    def secrets(self) -> Json:
        return self.connector.secrets() if self.connector else {}

    def differences(self, stored: Json) -> list[str]:
        if "connector" in stored:
            same_secrets = {name: stored[name] for name in self.secrets() if name in stored}
            stored = stored | {"connector": stored["connector"] | same_secrets}
        return [field for field in super().differences(stored) if field != "id"]

    def remark(self, saved: Json) -> str | None:
        if not (url := saved.get("webhook_url")):
            return None
        advice = "" if url.startswith("https:") else " (to be reached from outside, set ATENDE_PUBLIC_URL)"
        return f'The webhook URL of channel "{self.name}": {url}{advice}'


class ExternalEntry(GivenExternal):
    model_config = ConfigDict(extra="forbid")

    def secrets(self) -> Json:
        """One that the file leaves out is removed."""
        return {"headers": self.headers or {}, "signing_secret": self.signing_secret or ""}


class AgentEntry(Entry):
    """The file is its whole configuration, and is always published."""

    noun: ClassVar = "agent"
    route: ClassVar = "/ai/agents"

    id: Id | None = None
    name: Name
    channel: Name
    instructions: str = Field(default="", max_length=MAX_INSTRUCTIONS)
    model: ModelEntry | None = None
    actions: list[Key] | None = None
    external: ExternalEntry | None = None
    active: bool | None = None
    """Whether it answers its channel by itself. Left out, it stays as it is, such as a router's member."""
    mode: Mode | None = None

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        return str(stored["config"]["name"])

    @classmethod
    def stored(cls, api: Api, entries: Sequence[Self]) -> Iterator[Json]:
        """Each with its draft under `written`, as a file would have it."""
        channels, by_name = References(api, ChannelEntry), {entry.name: entry for entry in entries}
        for agent in api.listed(cls.route):
            config = agent["config"]
            if entry := by_name.get(config["name"]):
                written = {
                    "channel": channels.name_of(config["channel_account_id"]),
                    "instructions": config["instructions"],
                    "model": ModelEntry.written(config.get("model"), api),
                    "actions": config.get("actions"),
                    "external": config.get("external"),
                }
                if entry.external and written["external"]:
                    secrets = entry.external.secrets()
                    if api.call("POST", f"{cls.route}/{agent['id']}/compare", secrets)["same"]:
                        written["external"] = written["external"] | entry.external.model_dump(include=set(secrets))
                yield agent | {"written": written}

    def references(self) -> Iterator[tuple[Place, type[Entry], str]]:
        yield ("channel",), ChannelEntry, self.channel
        if self.model:
            yield from self.model.references("model")

    def differences(self, stored: Json) -> list[str]:
        return self._unpublished(stored) + self._operation_differences(stored)

    def send(self, api: Api, stored: Json) -> None:
        agent = stored or api.call("POST", self.route, {"id": self.id, "config": self._config(api)})
        path = f"{self.route}/{agent['id']}"
        if self.active is False:  # First, since an active agent cannot change its channel.
            agent = self._operate(api, agent)
        if stored and self._unpublished(stored):
            agent = api.call("PUT", path, {"expected_revision": agent["revision"], "config": self._config(api)})
        if not stored or self._unpublished(stored):
            agent = api.call("POST", f"{path}/publish", {"expected_revision": agent["revision"]})
        self._operate(api, agent)

    def _config(self, api: Api) -> Json:
        return self.model_dump(include={"name", "instructions", "actions"}) | {
            "channel_account_id": References(api, ChannelEntry).id_of(self.channel),
            "model": self.model and self.model.choice(api),
            "external": self.external and self.external.model_dump() | self.external.secrets(),
        }

    def _unpublished(self, stored: Json) -> list[str]:
        wanted = self.model_dump(mode="json")
        fields = [field for field, value in stored["written"].items() if wanted[field] != value]
        return fields or (["published"] if stored["has_unpublished_draft"] else [])

    def _operation_differences(self, agent: Json) -> list[str]:
        return [field for field in ("active", "mode") if getattr(self, field) not in (None, agent[field])]

    def _operate(self, api: Api, agent: Json) -> Json:
        if not self._operation_differences(agent):
            return agent
        active = agent["active"] if self.active is None else self.active
        body = {"expected_revision": agent["operation_revision"], "active": active, "mode": self.mode}
        return api.call("POST", f"{self.route}/{agent['id']}/operation", body)
