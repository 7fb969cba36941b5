"""`/ai/routers`."""

from dataclasses import dataclass

from atende_engine.routing.routers import (
    MemberActivation,
    NewRouter,
    RouterChange,
    RouterOperation,
    Routers,
    ShownRouter,
)
from atende_engine.routing.trials import NewTrial, Trial, Trials
from atende_engine.storage.tables import Page, Paging, Revision
from atende_server.edge.call import Call


@dataclass(frozen=True)
class RouterService:
    routers: Routers
    trials: Trials

    async def CreateRouter(self, call: Call, new: NewRouter) -> ShownRouter:
        return await self.routers.create(call.customer.id, new)

    CreateRouterFromJson = CreateRouter

    async def ListRouters(self, call: Call, paging: Paging) -> Page[ShownRouter]:
        return await self.routers.page(call.customer.id, paging)

    async def GetRouter(self, call: Call) -> ShownRouter:
        return await self.routers.show(call.customer.id, call.request.id)

    async def ReplaceRouter(self, call: Call, change: RouterChange) -> ShownRouter:
        return await self.routers.replace(call.customer.id, call.request.id, change)

    ReplaceRouterFromJson = ReplaceRouter

    async def ArchiveRouter(self, call: Call, revision: Revision) -> dict[str, bool]:
        await self.routers.archive(call.customer.id, call.request.id, revision)
        return {"archived": True}

    async def TestRouter(self, call: Call, new: NewTrial) -> Trial:
        return await self.trials.run(call.customer.id, call.request.id, new)

    async def ActivateMember(self, call: Call, activation: MemberActivation) -> dict[str, str]:
        return {"revision": await self.routers.activate_member(call.customer.id, call.request.id, activation)}

    async def OperateRouter(self, call: Call, operation: RouterOperation) -> ShownRouter:
        return await self.routers.operate(call.customer.id, call.request.id, operation)
