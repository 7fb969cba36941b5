"""`/ai/channels`."""

from dataclasses import dataclass

from atende_engine.channels.channels import Channel, ChannelChange, Channels, NewChannel
from atende_engine.storage.tables import Page
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ChannelService:
    channels: Channels

    async def CreateChannel(self, call: Call) -> Channel:
        return await self.channels.create(call.customer.id, call.read(NewChannel))

    async def ListChannels(self, call: Call) -> Page[Channel]:
        return await self.channels.page(call.customer.id, call.paging)

    async def GetChannel(self, call: Call) -> Channel:
        return await self.channels.get(call.customer.id, call.request.id)

    async def ReplaceChannel(self, call: Call) -> Channel:
        return await self.channels.replace(call.customer.id, call.request.id, call.read(ChannelChange))

    async def DeleteChannel(self, call: Call) -> None:
        await self.channels.delete(call.customer.id, call.request.id)
