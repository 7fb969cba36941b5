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
from atende_engine.storage.tables import Page, Revision
from atende_server.edge.call import Call


@dataclass(frozen=True)
class RouterService:
    routers: Routers
    trials: Trials

    async def CreateRouter(self, call: Call) -> ShownRouter:
        return await self.routers.create(call.customer.id, call.read(NewRouter))

    CreateRouterFromJson = CreateRouter

    async def ListRouters(self, call: Call) -> Page[ShownRouter]:
        return await self.routers.page(call.customer.id, call.paging)

    async def GetRouter(self, call: Call) -> ShownRouter:
        return await self.routers.show(call.customer.id, call.request.id)

    async def ReplaceRouter(self, call: Call) -> ShownRouter:
        return await self.routers.replace(call.customer.id, call.request.id, call.read(RouterChange))

    ReplaceRouterFromJson = ReplaceRouter

    async def ArchiveRouter(self, call: Call) -> dict[str, bool]:
        await self.routers.archive(call.customer.id, call.request.id, call.read(Revision))
        return {"archived": True}

    async def TestRouter(self, call: Call) -> Trial:
        return await self.trials.run(call.customer.id, call.request.id, call.read(NewTrial))

    async def ActivateMember(self, call: Call) -> dict[str, str]:
        activation = call.read(MemberActivation)
        return {"revision": await self.routers.activate_member(call.customer.id, call.request.id, activation)}

    async def OperateRouter(self, call: Call) -> ShownRouter:
        return await self.routers.operate(call.customer.id, call.request.id, call.read(RouterOperation))
