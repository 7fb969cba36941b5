"""Channels: where people write from, who may, and who answers them."""

from functools import lru_cache
from hmac import compare_digest
from typing import Literal

from pydantic import BaseModel, Field

from atende_engine.channels.connectors.settings import ConnectorSecrets, GivenConnector, StoredConnector
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict, Invalid
from atende_engine.core.types import Id, Key, Name
from atende_engine.core.url_guard import UrlGuard
from atende_engine.records.contacts import Contact, contacts_in, readings
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.audience import EndUser
from atende_engine.tenancy.secrets import Vault


class ChannelOwner(BaseModel):
    kind: Literal["agent", "router"]
    id: str


class ChannelFields(BaseModel):
    name: Name
    kind: Name
    sandbox: bool = False
    allowlist: list[Key] = Field(default_factory=list, max_length=1000)
    restricted: bool | None = None
    trusted_user_fields: list[Literal["phone", "email", "legalId"]] = Field(default_factory=list, max_length=3)
    handoff_minutes: int = Field(default=60, ge=1, le=30 * 24 * 60)
    burst_seconds: float = Field(default=3, ge=0, le=30)


class NewChannel(ChannelFields):
    id: Id | None = None
    connector: GivenConnector | None = None


class ChannelChange(ChannelFields, Revision):
    connector: GivenConnector | None = None


class Channel(ChannelFields, Resource):
    restricted: bool
    owner: ChannelOwner | None = None
    connector: StoredConnector | None = None

    def admits(self, end_user: EndUser, locale: str) -> bool:
        """`locale` is the customer's, and says how to read a phone number with no country code."""
        if not self.restricted or end_user.ref in self.allowlist:
            return True
        vouched = {"phone": end_user.phone, "email": end_user.email if "email" in self.trusted_user_fields else None}
        return not _contacts(tuple(self.allowlist), locale).isdisjoint(contacts_in(vouched, locale))

    def fault_cleared(self) -> Statement:
        return sql("DELETE FROM channel_faults WHERE customer_id = ? AND channel_id = ?", self.customer_id, self.id)


class Channels:
    def __init__(self, db: Database, clock: Clock, vault: Vault, guard: UrlGuard) -> None:
        self._db = db
        self._vault = vault
        self._guard = guard
        self._table = Table(db, clock, "channels", Channel, cached=True)

    async def create(self, customer_id: str, new: NewChannel) -> Channel:
        derived = {"restricted": _is_restricted(new, was=False), "connector": await self._sealed(new.connector, None)}
        channel = self._table.new(customer_id, dict(new) | derived)
        await self._db.commit(customer_id, self._table.insert(channel))
        return channel

    async def get(self, customer_id: str, id: str) -> Channel:
        return await self._table.get(customer_id, id)

    async def find(self, customer_id: str, id: str) -> Channel | None:
        return await self._table.find(customer_id, id=id)

    async def connected(self, customer_id: str, id: str) -> Channel | None:
        """One that has a connector. Any other id costs no query and leaves nothing in memory."""

        async def read() -> frozenset[tuple[str, str]]:
            rows = await self._db.fetch("SELECT customer_id, id FROM channels WHERE body LIKE ?", '%"connector":{%')
            return frozenset((row["customer_id"], row["id"]) for row in rows)

        is_listed = (customer_id, id) in await self._db.recall("connected channels", read)
        channel = await self.find(customer_id, id) if is_listed else None
        return channel if channel and channel.connector else None

    async def page(self, customer_id: str, paging: Paging) -> Page[Channel]:
        return await self._table.page(customer_id, paging)

    async def replace(self, customer_id: str, id: str, change: ChannelChange) -> Channel:
        current = await self.get(customer_id, id)
        restricted = _is_restricted(change, was=current.restricted)
        connector = await self._sealed(change.connector, current.connector)
        channel = self._table.revised(current, change, restricted=restricted, connector=connector)
        if channel.sandbox and channel.owner and channel.owner.kind == "router":
            raise Invalid("sandbox: a sandbox channel takes no router; deactivate its router first")
        mended = [channel.fault_cleared()] if not change.connector or change.connector.secrets() else []
        await self._db.commit(customer_id, self._table.update(channel), *mended)
        return channel

    async def has_a_connector(self, customer_id: str) -> bool:
        return any(channel.connector for channel in await self._table.all(customer_id))

    async def holds(self, customer_id: str, id: str, given: ConnectorSecrets) -> bool:
        """Whether saving these would change nothing."""
        stored = (await self.get(customer_id, id)).connector
        kept = stored.secrets(self._vault) if stored else {}
        return all(compare_digest(secret, kept.get(name, "")) for name, secret in given.secrets().items())

    async def delete(self, customer_id: str, id: str) -> None:
        channel = await self.get(customer_id, id)
        if channel.owner:
            message = f"{channel.owner.kind} {channel.owner.id} answers the channel; deactivate it first"
            raise Conflict(message, code="pause_before_channel_change")
        await self._db.commit(customer_id, self.handover(channel, None), self._table.delete(customer_id, id))

    def handover(self, channel: Channel, owner: ChannelOwner | None) -> Statement:
        """Give the channel to `owner`, or free it. Its commit is refused if the channel changed since it was read."""
        return self._table.update(self._table.revised(channel, owner=owner))

    async def _sealed(self, given: GivenConnector | None, before: StoredConnector | None) -> StoredConnector | None:
        if given and given.base_url is not None:
            await self._guard.check(given.base_url, "connector.base_url")
        return given.sealed(before, self._vault) if given else None


def _is_restricted(fields: ChannelFields, *, was: bool) -> bool:
    """Any list restricts a channel, even an empty one, and only saying so opens it."""
    if fields.restricted is False and fields.allowlist:
        raise Invalid("restricted: cannot be false while there is an allowlist")
    return (was or "allowlist" in fields.model_fields_set) if fields.restricted is None else fields.restricted


@lru_cache(maxsize=256)
def _contacts(allowlist: tuple[str, ...], locale: str) -> frozenset[Contact]:
    # The digits in a ref such as `user-11987654321` are nobody's phone.
    written = (entry for entry in allowlist if "@" in entry or not any(map(str.isalpha, entry)))
    return frozenset(found for entry in written for found in readings(entry, locale))
