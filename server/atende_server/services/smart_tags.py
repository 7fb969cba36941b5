"""`/ai/smart-tags`."""

from dataclasses import dataclass

from atende_engine.sql.tags import NewSmartTag, SmartTag, SmartTagChange, SmartTags
from atende_engine.storage.tables import Page
from atende_server.edge.call import Call


@dataclass(frozen=True)
class SmartTagService:
    tags: SmartTags

    async def CreateSmartTag(self, call: Call) -> SmartTag:
        return await self.tags.create(call.customer, call.read(NewSmartTag))

    async def ListSmartTags(self, call: Call) -> Page[SmartTag]:
        return await self.tags.page(call.customer.id, call.paging)

    async def GetSmartTag(self, call: Call) -> SmartTag:
        return await self.tags.get(call.customer.id, call.request.id)

    async def ReplaceSmartTag(self, call: Call) -> SmartTag:
        return await self.tags.replace(call.customer, call.request.id, call.read(SmartTagChange))

    async def DeleteSmartTag(self, call: Call) -> None:
        await self.tags.delete(call.customer.id, call.request.id)
