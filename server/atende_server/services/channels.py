"""`/ai/channels`."""

from dataclasses import dataclass

from atende_engine.channels.channels import ChannelChange, Channels, NewChannel
from atende_engine.channels.connectors.connectors import Connectors, ShownChannel
from atende_engine.channels.connectors.settings import ConnectorSecrets
from atende_engine.storage.tables import Page, Paging
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ChannelService:
    channels: Channels
    connectors: Connectors

    async def CreateChannel(self, call: Call, new: NewChannel) -> ShownChannel:
        return await self.connectors.shown(await self.channels.create(call.customer.id, new))

    async def ListChannels(self, call: Call, paging: Paging) -> Page[ShownChannel]:
        page = await self.channels.page(call.customer.id, paging)
        shown = [await self.connectors.shown(channel) for channel in page.data]
        return Page(data=shown, next_page_token=page.next_page_token)

    async def GetChannel(self, call: Call) -> ShownChannel:
        return await self.connectors.shown(await self.channels.get(call.customer.id, call.request.id))

    async def ReplaceChannel(self, call: Call, change: ChannelChange) -> ShownChannel:
        return await self.connectors.shown(await self.channels.replace(call.customer.id, call.request.id, change))

    async def DeleteChannel(self, call: Call) -> None:
        await self.channels.delete(call.customer.id, call.request.id)

    async def CompareChannel(self, call: Call, given: ConnectorSecrets) -> dict[str, bool]:
        return {"same": await self.channels.holds(call.customer.id, call.request.id, given)}
