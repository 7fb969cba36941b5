"""Routers in a business file."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from pydantic import Field, model_validator

from atende_engine.core.types import Json, Name
from atende_engine.routing.config import MAX_MEMBERS, MemberIntent, RouterSettings, check_members
from atende_server.cli.apply.agents import AgentEntry, ChannelEntry
from atende_server.cli.apply.credentials import ModelEntry
from atende_server.cli.apply.entry import Entry
from atende_server.cli.apply.references import References
from atende_server.cli.apply.source import Place
from atende_server.cli.client import Api


class MemberEntry(MemberIntent):
    agent: Name


class RouterEntry(RouterSettings, Entry):
    """The file is its whole configuration."""

    noun: ClassVar = "router"
    route: ClassVar = "/ai/routers"

    channel: Name
    classifier: ModelEntry
    fallback_agent: Name | None = None
    members: list[MemberEntry] = Field(min_length=1, max_length=MAX_MEMBERS)
    active: bool | None = None
    """True activates its members too. Left out, they all stay as they are."""

    @model_validator(mode="after")
    def _members_fit_together(self) -> Self:
        check_members(self.members, "agent", self.fallback_agent)
        return self

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        return str(stored["config"]["name"])

    @classmethod
    def stored(cls, api: Api, entries: Sequence[Self]) -> Iterator[Json]:
        """Each with its configuration under `written`, as a file would have it."""
        channels, agents = References(api, ChannelEntry), References(api, AgentEntry)
        active = {agent["id"] for agent in api.listed(AgentEntry.route) if agent["active"]}
        for router in api.listed(cls.route):
            config = router["config"]
            written = {field: config[field] for field in RouterSettings.model_fields} | {
                "channel": channels.name_of(config["channel_account_id"]),
                "classifier": ModelEntry.written(config["classifier"], api),
                "fallback_agent": agents.name_of(config["fallback_agent_id"]),
                "members": [_intent(one) | {"agent": agents.name_of(one["agent_id"])} for one in config["members"]],
            }
            has_idle_member = any(member["agent_id"] not in active for member in config["members"])
            yield router | {"written": written, "has_idle_member": has_idle_member}

    def references(self) -> Iterator[tuple[Place, type[Entry], str]]:
        yield ("channel",), ChannelEntry, self.channel
        yield from self.classifier.references("classifier")
        for index, member in enumerate(self.members):
            yield ("members", index, "agent"), AgentEntry, member.agent

    def differences(self, stored: Json) -> list[str]:
        is_operated = self.active in (None, stored["active"]) and not (self.active and stored["has_idle_member"])
        return self._edited(stored) + ([] if is_operated else ["active"])

    def send(self, api: Api, stored: Json) -> None:
        agents = References(api, AgentEntry)
        config = self._config(api, agents)
        router = stored or api.call("POST", self.route, {"config": config})
        path = f"{self.route}/{router['id']}"
        if self.active is False:  # First, since an active router cannot change its channel.
            router = self._operate(api, router)
        if stored and self._edited(stored):
            router = api.call("PUT", path, {"expected_revision": router["revision"], "config": config})
        if self.active:
            for agent in (agents.named(member.agent) for member in self.members):
                if not agent["active"]:
                    activation = {"expected_agent_revision": agent["operation_revision"], "mode": agent["mode"]}
                    api.call("POST", f"{path}/members/{agent['id']}/activate", activation)
            self._operate(api, router)

    def _config(self, api: Api, agents: References) -> Json:
        return self.model_dump(include=set(RouterSettings.model_fields)) | {
            "channel_account_id": References(api, ChannelEntry).id_of(self.channel),
            "classifier": self.classifier.choice(api),
            "fallback_agent_id": self.fallback_agent and agents.id_of(self.fallback_agent),
            "members": [_intent(dict(one)) | {"agent_id": agents.id_of(one.agent)} for one in self.members],
        }

    def _edited(self, stored: Json) -> list[str]:
        wanted = self.model_dump(mode="json")
        return [field for field, value in stored["written"].items() if wanted[field] != value]

    def _operate(self, api: Api, router: Json) -> Json:
        if router["active"] == self.active:
            return router
        body = {"expected_revision": router["revision"], "active": self.active}
        return api.call("POST", f"{self.route}/{router['id']}/operation", body)


def _intent(member: Json) -> Json:
    return {field: member[field] for field in MemberIntent.model_fields}
