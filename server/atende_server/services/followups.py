"""`/ai/followups`."""

from dataclasses import dataclass

from atende_engine.outbound.followups import Followup, FollowupFilter, Followups
from atende_engine.storage.tables import Page, Paging
from atende_server.edge.call import Call


@dataclass(frozen=True)
class FollowupService:
    followups: Followups

    async def ListFollowups(self, call: Call, paging: Paging, wanted: FollowupFilter) -> Page[Followup]:
        return await self.followups.page(call.customer.id, paging, wanted)

    async def GetFollowup(self, call: Call) -> Followup:
        return await self.followups.get(call.customer.id, call.request.id)

    async def CancelFollowup(self, call: Call) -> Followup:
        return await self.followups.cancel(call.customer.id, call.request.id)
