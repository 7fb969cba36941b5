"""Agents: a draft, the published version that answers, and where an external one is called."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from atende_engine.channels.channels import ChannelOwner, Channels
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict, Invalid, NotFound
from atende_engine.core.types import Id, Key, Name, NotBlank
from atende_engine.core.url_guard import UrlGuard
from atende_engine.models.choice import ModelChoice
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.credentials import Credentials
from atende_engine.tenancy.customers import CheckActions
from atende_engine.tenancy.secrets import Headers, Vault, headers_text

MAX_INSTRUCTIONS = 20_000

Mode = Literal["automatic", "assisted"]


class ExternalFields(BaseModel):
    url: Annotated[str, Field(max_length=2000), NotBlank]
    retries: int = Field(default=0, ge=0, le=3)
    deadline_ms: int = Field(default=25_000, ge=1000, le=120_000)
    send_user_fields: list[Literal["phone", "name", "email", "legalId"]] = Field(default_factory=list, max_length=4)
    variables: list[Name] = Field(default_factory=list, max_length=100)


class ExternalSecrets(BaseModel):
    """One that is left out stays as it is, and an empty one is removed."""

    headers: Headers | None = Field(default=None, repr=False)
    signing_secret: str | None = Field(default=None, max_length=4096, repr=False)


class GivenExternal(ExternalFields, ExternalSecrets):
    pass


class External(ExternalFields):
    sealed_headers: str | None = Field(default=None, repr=False)
    """Of a JSON object."""
    sealed_signing_secret: str | None = Field(default=None, repr=False)

    def holds(self, secrets: ExternalSecrets, vault: Vault) -> bool:
        """Whether giving these would change nothing."""
        return all(vault.holds(getattr(self, name), text) for name, text in _texts(secrets).items())


def sealed(given: GivenExternal, before: External | None, vault: Vault) -> External:
    secrets = {name: vault.seal(text) if text else None for name, text in _texts(given).items()}
    for name in ("sealed_headers", "sealed_signing_secret"):
        if before and name not in secrets and getattr(before, name):
            # Or whoever may edit an agent could have its secrets sent to them.
            if given.url != before.url:
                raise Invalid(f"config.external.{name.removeprefix('sealed_')}: required again when url changes")
            secrets[name] = getattr(before, name)
    return External.model_validate(given.model_dump(include=set(ExternalFields.model_fields)) | secrets)


def _texts(secrets: ExternalSecrets) -> dict[str, str]:
    """The secrets that are given, by the field that keeps each."""
    texts = {}
    if secrets.headers is not None:
        texts["sealed_headers"] = headers_text(secrets.headers)
    if secrets.signing_secret is not None:
        texts["sealed_signing_secret"] = secrets.signing_secret
    return texts


class ConfigFields(BaseModel):
    name: Name
    channel_account_id: Id
    instructions: str = Field(default="", max_length=MAX_INSTRUCTIONS)
    model: ModelChoice | None = None
    actions: list[Key] | None = Field(default=None, max_length=500)
    """None is all that are open to end users; an empty list is no action."""


class GivenConfig(ConfigFields):
    external: GivenExternal | None = None


class AgentConfig(ConfigFields):
    external: External | None = None


class NewAgent(BaseModel):
    id: Id | None = None
    config: GivenConfig


class AgentChange(Revision):
    config: GivenConfig


class AgentOperation(Revision):
    active: bool
    mode: Mode | None = None


class Agent(Resource):
    """`revision` guards the row. Callers see one for editing and one for operating, so neither outdates the other."""

    config: AgentConfig
    draft_revision: str = "1"
    operation_revision: str = "1"
    published_version: int | None = None
    published_config: AgentConfig | None = None
    active: bool = False
    mode: Mode = "automatic"
    archived: bool = False


class Agents:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        channels: Channels,
        credentials: Credentials,
        vault: Vault,
        guard: UrlGuard,
        check_actions: CheckActions,
    ) -> None:
        self._db = db
        self._channels = channels
        self._credentials = credentials
        self._vault = vault
        self._guard = guard
        self._check_actions = check_actions
        self._table = Table(db, clock, "agents", Agent, ["archived"], cached=True)

    async def create(self, customer_id: str, new: NewAgent) -> Agent:
        agent = self._table.new(customer_id, {"id": new.id, "config": await self._draft(customer_id, new.config, None)})
        await self._db.commit(customer_id, self._table.insert(agent))
        return agent

    async def get(self, customer_id: str, id: str) -> Agent:
        """An archived one too."""
        return await self._table.get(customer_id, id)

    async def page(self, customer_id: str, paging: Paging) -> Page[Agent]:
        return await self._table.page(customer_id, paging, archived=False)

    async def replace(self, customer_id: str, id: str, change: AgentChange) -> Agent:
        agent = await self._unarchived(customer_id, id)
        revision = _after(agent.draft_revision, change.expected_revision)
        config = await self._draft(customer_id, change.config, agent.config)
        return await self._save(self._table.revised(agent, draft_revision=revision, config=config))

    async def holds(self, customer_id: str, id: str, secrets: ExternalSecrets) -> bool:
        external = (await self.get(customer_id, id)).config.external
        return external is not None and external.holds(secrets, self._vault)

    async def publish(self, customer_id: str, id: str, seen: Revision) -> Agent:
        agent = await self._unarchived(customer_id, id)
        revision = _after(agent.draft_revision, seen.expected_revision)
        if agent.active and agent.published_config:
            if agent.config.channel_account_id != agent.published_config.channel_account_id:
                raise Conflict("deactivate the agent before changing its channel", code="pause_before_channel_change")
            await self._credentials.check(customer_id, agent.config.model)
        version = (agent.published_version or 0) + 1
        return await self._save(
            self._table.revised(
                agent, draft_revision=revision, published_version=version, published_config=agent.config
            )
        )

    async def operate(self, customer_id: str, id: str, operation: AgentOperation) -> Agent:
        current = await self._unarchived(customer_id, id)
        agent = self._operated(current, operation)
        return await self._save(agent, *await (self._taking(agent) if agent.active else self._freeing(agent)))

    async def archive(self, customer_id: str, id: str) -> Agent:
        agent = self._stopped(await self._unarchived(customer_id, id)).model_copy(update={"archived": True})
        return await self._save(agent, *await self._freeing(agent))

    async def activate_member(self, agent: Agent, expected_revision: str, mode: Mode, *along: Statement) -> Agent:
        """Leaves the channel with whoever has it. The router has checked that the agent can answer there."""
        operation = AgentOperation(expected_revision=expected_revision, active=True, mode=mode)
        return await self._save(self._operated(agent, operation), *along)

    def deactivation(self, agent: Agent) -> Statement:
        """To commit with the handover that takes the agent's channel."""
        return self._table.update(self._stopped(agent))

    async def _unarchived(self, customer_id: str, id: str) -> Agent:
        agent = await self.get(customer_id, id)
        if agent.archived:
            raise NotFound("the agent is archived")
        return agent

    async def _save(self, agent: Agent, *along: Statement) -> Agent:
        await self._db.commit(agent.customer_id, self._table.update(agent), *along)
        return agent

    async def _draft(self, customer_id: str, given: GivenConfig, before: AgentConfig | None) -> AgentConfig:
        await self._check_actions(customer_id, "config.actions", given.actions or (), (before and before.actions) or ())
        await self._channels.get(customer_id, given.channel_account_id)
        if given.model and given.model.credential_id:
            await self._credentials.named_by(customer_id, given.model)
        if given.external:
            await self._guard.check(given.external.url, "config.external.url")
        external = sealed(given.external, before.external if before else None, self._vault) if given.external else None
        return AgentConfig.model_validate({**dict(given), "external": external})

    def _operated(self, agent: Agent, operation: AgentOperation) -> Agent:
        revision = _after(agent.operation_revision, operation.expected_revision)
        mode = operation.mode or agent.mode
        return self._table.revised(agent, operation_revision=revision, active=operation.active, mode=mode)

    def _stopped(self, agent: Agent) -> Agent:
        return self._operated(agent, AgentOperation(expected_revision=agent.operation_revision, active=False))

    async def _taking(self, agent: Agent) -> list[Statement]:
        if not (config := agent.published_config):
            raise Conflict("publish the agent before activating it", code="member_unavailable")
        await self._credentials.check(agent.customer_id, config.model)
        channel = await self._channels.get(agent.customer_id, config.channel_account_id)
        owner = ChannelOwner(kind="agent", id=agent.id)
        if channel.owner and channel.owner != owner:
            raise Conflict(f"{channel.owner.kind} {channel.owner.id} answers the channel", code="duplicate_responder")
        return [self._channels.handover(channel, owner)]

    async def _freeing(self, agent: Agent) -> list[Statement]:
        config = agent.published_config
        channel = await self._channels.find(agent.customer_id, config.channel_account_id) if config else None
        if channel and channel.owner == ChannelOwner(kind="agent", id=agent.id):
            return [self._channels.handover(channel, None)]
        return []


def _after(revision: str, expected: str) -> str:
    if revision != expected:
        raise Conflict("the agent has changed since that revision; read it again")
    return str(int(revision) + 1)
