"""A platform's calls to a channel's webhook: telling them from a stranger's, and reading them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TypeVar

from atende_engine.channels.channels import Channel, Channels
from atende_engine.channels.connectors.connector import Connector, Event, WebhookCall
from atende_engine.channels.connectors.connectors import Connectors
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Forbidden, Unauthenticated
from atende_engine.storage.database import Database

T = TypeVar("T")

_LARGE_BYTES = 2**15
_REFRESH_SECONDS = 1


class Hooks:
    """A refusal is the same whether or not the channel exists."""

    def __init__(self, db: Database, clock: Clock, channels: Channels, connectors: Connectors) -> None:
        self._db = db
        self._clock = clock
        self._channels = channels
        self._connectors = connectors
        self._next_refresh = 0.0

    async def handshake(self, customer_id: str, channel_id: str, query: Mapping[str, str]) -> str:
        async def answer(connector: Connector) -> str:
            return connector.handshake(query)

        if admitted := await self._admitted(customer_id, channel_id, answer):
            return await answer(admitted[1])
        raise Forbidden("the verify token is wrong, or no channel has this webhook")

    async def read(self, customer_id: str, channel_id: str, call: WebhookCall) -> tuple[Channel, list[Event]]:
        async def verify(connector: Connector) -> None:
            await _sized(call.body, partial(connector.verify, call, self._clock()))

        if admitted := await self._admitted(customer_id, channel_id, verify):
            channel, connector = admitted
            return channel, await _sized(call.body, partial(connector.parse, call.body))
        raise Unauthenticated("the signature or secret is wrong, or no channel has this webhook")

    async def _admitted(
        self, customer_id: str, channel_id: str, check: Callable[[Connector], Awaitable[object]]
    ) -> tuple[Channel, Connector] | None:
        """Checked against memory first, so that strangers together cause one query a second at most."""

        async def checked(channel: Channel | None) -> tuple[Channel, Connector] | None:
            if not channel:
                return None
            try:
                await check(connector := self._connectors.of(channel))
            except (Unauthenticated, Forbidden):
                return None
            return channel, connector

        known = await self._channels.connected(customer_id, channel_id)
        if not (admitted := await checked(known)):
            if time.monotonic() < self._next_refresh:
                return None
            self._next_refresh = time.monotonic() + _REFRESH_SECONDS
        await self._db.refresh()  # Another replica may have just made the channel, or changed its secret.
        current = await self._channels.connected(customer_id, channel_id)
        return admitted if current is known else await checked(current)


async def _sized(body: bytes, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if len(body) > _LARGE_BYTES else work()
