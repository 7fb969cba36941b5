"""Each channel's connector, where its platform calls it, and its last fault."""

from collections.abc import Callable

from cachetools import TTLCache
from pydantic import BaseModel

from atende_engine.channels.channels import Channel
from atende_engine.channels.connectors.chatwoot import Chatwoot
from atende_engine.channels.connectors.connector import Connector, NotSent
from atende_engine.channels.connectors.evolution import Evolution
from atende_engine.channels.connectors.http import PlatformHttp
from atende_engine.channels.connectors.settings import (
    ChatwootSettings,
    EvolutionSettings,
    StoredConnector,
    WhatsAppCloudSettings,
)
from atende_engine.channels.connectors.whatsapp_cloud.connector import WhatsAppCloud
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.url_guard import UrlGuard
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.tenancy.secrets import Vault

KEPT = 1024
KEPT_SECONDS = 60


class Fault(BaseModel):
    reason: str
    at: str


class ShownChannel(Channel):
    webhook_url: str | None = None
    last_fault: Fault | None = None


class Connectors:
    def __init__(self, db: Database, clock: Clock, vault: Vault, guard: UrlGuard, site: Callable[[], str]) -> None:
        self._db = db
        self._clock = clock
        self._vault = vault
        self._http = PlatformHttp(guard)
        self._site = site
        self._kept: TTLCache[str, tuple[StoredConnector, Connector]] = TTLCache(KEPT, KEPT_SECONDS)

    def of(self, channel: Channel) -> Connector:
        """It costs no query. Raises `NotSent` if the channel has none."""
        if not (stored := channel.connector):
            raise NotSent("the channel has no connector")
        # A burst asks ten times, and each making unseals and checks the secrets.
        if not (kept := self._kept.get(stored.sealed_secrets)) or kept[0] != stored:
            kept = self._kept[stored.sealed_secrets] = stored, self._made(stored)
        return kept[1]

    def _made(self, stored: StoredConnector) -> Connector:
        match stored.settings_with(stored.secrets(self._vault)):
            case WhatsAppCloudSettings() as settings:
                return WhatsAppCloud(settings, self._http)
            case ChatwootSettings() as settings:
                return Chatwoot(settings, self._http, self._clock)
            case EvolutionSettings() as settings:
                return Evolution(settings, self._http, self._clock)
            case _:
                raise NotSent("the channel has no connector")

    def fault(self, channel: Channel, reason: str | None) -> Statement:
        """Records the channel's last fault, or with None clears it. The channel's revision stays as it is."""
        if reason is None:
            return channel.fault_cleared()
        return sql(
            "INSERT INTO channel_faults (customer_id, channel_id, reason, at)"
            " SELECT customer_id, id, ?, ? FROM channels WHERE customer_id = ? AND id = ?"
            " ON CONFLICT (customer_id, channel_id) DO UPDATE SET reason = excluded.reason, at = excluded.at",
            *(reason, timestamp(self._clock()), channel.customer_id, channel.id),
        )

    async def shown(self, channel: Channel) -> ShownChannel:
        if not channel.connector:
            return ShownChannel(**dict(channel))
        query = "SELECT reason, at FROM channel_faults WHERE customer_id = ? AND channel_id = ?"
        rows = await self._db.fetch(query, channel.customer_id, channel.id)
        return ShownChannel(
            **dict(channel),
            webhook_url=f"{self._site()}/hooks/{channel.customer_id}/{channel.id}",
            last_fault=Fault(reason=rows[0]["reason"], at=rows[0]["at"]) if rows else None,
        )
