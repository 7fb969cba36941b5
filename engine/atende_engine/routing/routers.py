"""Routers: their revisions, their members' activation, and their hold on a channel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from atende_engine.agents.agents import Agent, Agents, Mode
from atende_engine.channels.channels import Channel, ChannelOwner, Channels
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict, Invalid, NotFound
from atende_engine.core.types import Id
from atende_engine.routing.config import RouterConfig
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.credentials import Credentials, CredentialUnavailable


class MemberUnavailable(Conflict):
    code = "member_unavailable"


class NewRouter(BaseModel):
    config: RouterConfig


class RouterChange(NewRouter, Revision):
    pass


class RouterOperation(Revision):
    active: bool
    replace_current: bool = False
    expected_owner_agent_id: Id | None = None

    @model_validator(mode="after")
    def _names_whom_it_replaces(self) -> Self:
        if self.replace_current and not self.expected_owner_agent_id:
            raise ValueError("expected_owner_agent_id: required with replace_current")
        return self


class MemberActivation(BaseModel):
    agent_id: str
    expected_agent_revision: str = Field(min_length=1)
    mode: Mode


class Router(NewRouter, Resource):
    active: bool = False
    archived: bool = False

    @property
    def as_owner(self) -> ChannelOwner:
        return ChannelOwner(kind="router", id=self.id)

    def has_member(self, agent_id: str) -> bool:
        return any(member.agent_id == agent_id for member in self.config.members)


class ShownRouter(Router):
    channel_owner: ChannelOwner | None


def is_published_for(agent: Agent, channel_id: str) -> bool:
    config = agent.published_config
    return not agent.archived and config is not None and config.channel_account_id == channel_id


class Routers:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        channels: Channels,
        agents: Agents,
        credentials: Credentials,
        local: LocalClassifiers,
    ) -> None:
        self._db = db
        self._channels = channels
        self._agents = agents
        self._credentials = credentials
        self._local = local
        self._table = Table(db, clock, "routers", Router, ["archived"], cached=True)

    async def create(self, customer_id: str, new: NewRouter) -> ShownRouter:
        router = self._table.new(customer_id, dict(new))
        await self._check(router)
        return await self._save(router, self._table.insert(router))

    async def get(self, customer_id: str, id: str) -> Router:
        """Costs no query."""
        if router := await self._table.find(customer_id, id=id, archived=False):
            return router
        raise NotFound("no such router")

    async def show(self, customer_id: str, id: str) -> ShownRouter:
        return await self._shown(await self.get(customer_id, id))

    async def page(self, customer_id: str, paging: Paging) -> Page[ShownRouter]:
        page = await self._table.page(customer_id, paging, archived=False)
        return Page(data=[await self._shown(router) for router in page.data], next_page_token=page.next_page_token)

    async def replace(self, customer_id: str, id: str, change: RouterChange) -> ShownRouter:
        current = await self.get(customer_id, id)
        router = self._table.revised(current, change)
        if current.active and router.config.channel_account_id != current.config.channel_account_id:
            raise Conflict("deactivate the router before changing its channel", code="pause_before_channel_change")
        await self._check(router)
        return await self._save(router, self._table.update(router))

    async def archive(self, customer_id: str, id: str, seen: Revision) -> None:
        router = self._table.revised(await self.get(customer_id, id), seen, active=False, archived=True)
        await self._db.commit(customer_id, self._table.update(router), *await self._freeing(router))

    async def operate(self, customer_id: str, id: str, operation: RouterOperation) -> ShownRouter:
        seen = Revision(expected_revision=operation.expected_revision)
        router = self._table.revised(await self.get(customer_id, id), seen, active=operation.active)
        handover = await (self._taking(router, operation) if router.active else self._freeing(router))
        return await self._save(router, self._table.update(router), *handover)

    async def activate_member(self, customer_id: str, id: str, activation: MemberActivation) -> str:
        """Gives the agent's new operation revision."""
        router = await self.get(customer_id, id)
        if not router.has_member(activation.agent_id):
            raise NotFound("the router has no such member")
        agent = await self._agents.get(customer_id, activation.agent_id)
        if agent.operation_revision != activation.expected_agent_revision:
            raise Conflict("the agent has changed since that revision; read it again")
        await self._check_member(agent, router.config.channel_account_id)
        return (await self._agents.activate_member(agent, agent.operation_revision, activation.mode)).operation_revision

    async def _save(self, router: Router, *statements: Statement) -> ShownRouter:
        await self._db.commit(router.customer_id, *statements)
        if router.config.asks_locally:
            self._local.prepare(router.config.intents)
        return await self._shown(router)

    async def _shown(self, router: Router) -> ShownRouter:
        channel = await self._channels.find(router.customer_id, router.config.channel_account_id)
        return ShownRouter(**dict(router), channel_owner=channel.owner if channel else None)

    async def _check(self, router: Router) -> None:
        channel = await self._channel(router)
        agents = []
        for index, member in enumerate(router.config.members):
            with _naming(f"config.members[{index}].agent_id", member.agent_id):
                agents.append(await self._agents.get(router.customer_id, member.agent_id))
        await self._credentials.check(router.customer_id, router.config.classifier)
        for agent in agents:
            await self._check_member(agent, channel.id)

    async def _channel(self, router: Router) -> Channel:
        with _naming("config.channel_account_id", router.config.channel_account_id):
            channel = await self._channels.get(router.customer_id, router.config.channel_account_id)
        if channel.sandbox:
            raise Invalid("config.channel_account_id: a sandbox channel takes no router")
        return channel

    async def _check_member(self, agent: Agent, channel_id: str) -> None:
        if not (agent.published_config and is_published_for(agent, channel_id)):
            fault = "is archived" if agent.archived else "has no version published for the router's channel"
            raise MemberUnavailable(f"agent {agent.id} {fault}")
        try:
            await self._credentials.check(agent.customer_id, agent.published_config.model)
        except CredentialUnavailable as error:
            raise MemberUnavailable(f"agent {agent.id}: {error.message}") from None

    async def _taking(self, router: Router, operation: RouterOperation) -> list[Statement]:
        await self._check(router)
        channel = await self._channel(router)
        owner, handover = channel.owner, self._channels.handover(channel, router.as_owner)
        if owner == router.as_owner:
            return []
        if owner and owner.kind == "router":
            raise Conflict(f"router {owner.id} answers the channel", code="duplicate_responder")
        if owner and not operation.replace_current:
            message = f"agent {owner.id} answers the channel; send replace_current and expected_owner_agent_id"
            raise Conflict(message, code="replace_current_required")
        if operation.expected_owner_agent_id != (owner.id if owner else None):
            raise Conflict("the channel's owner has changed; read channel_owner again")
        if not owner or router.has_member(owner.id):  # A member goes on answering, through the router.
            return [handover]
        return [handover, self._agents.deactivation(await self._agents.get(router.customer_id, owner.id))]

    async def _freeing(self, router: Router) -> list[Statement]:
        channel = await self._channels.find(router.customer_id, router.config.channel_account_id)
        return [self._channels.handover(channel, None)] if channel and channel.owner == router.as_owner else []


@contextmanager
def _naming(field: str, id: str) -> Iterator[None]:
    """An id is a UUID unless its creator chose another, so any other that names nothing is malformed."""
    try:
        yield
    except NotFound as error:
        try:
            UUID(id)
        except ValueError:
            raise Invalid(f"{field}: must be a UUID, or an id that was given at creation") from None
        raise NotFound(f"{field}: {error.message}") from None
