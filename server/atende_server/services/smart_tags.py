"""`/ai/smart-tags`."""

from dataclasses import dataclass

from atende_engine.sql.tags import NewSmartTag, SmartTag, SmartTagChange, SmartTags
from atende_engine.storage.tables import Page, Paging
from atende_server.edge.call import Call


@dataclass(frozen=True)
class SmartTagService:
    tags: SmartTags

    async def CreateSmartTag(self, call: Call, new: NewSmartTag) -> SmartTag:
        return await self.tags.create(call.customer, new)

    async def ListSmartTags(self, call: Call, paging: Paging) -> Page[SmartTag]:
        return await self.tags.page(call.customer.id, paging)

    async def GetSmartTag(self, call: Call) -> SmartTag:
        return await self.tags.get(call.customer.id, call.request.id)

    async def ReplaceSmartTag(self, call: Call, change: SmartTagChange) -> SmartTag:
        return await self.tags.replace(call.customer, call.request.id, change)

    async def DeleteSmartTag(self, call: Call) -> None:
        await self.tags.delete(call.customer.id, call.request.id)
