"""`/ai/runs`."""

from dataclasses import dataclass

from atende_engine.runs.api import RunApi
from atende_engine.runs.graph import RunGraph
from atende_engine.runs.results import RunSummary
from atende_engine.storage.tables import Page, Paging
from atende_server.edge.call import Call


@dataclass(frozen=True)
class RunService:
    runs: RunApi

    async def ListRuns(self, call: Call, paging: Paging) -> Page[RunSummary]:
        return await self.runs.page(call.customer.id, paging)

    async def CancelRun(self, call: Call) -> RunSummary:
        return await self.runs.cancel(call.customer.id, call.request.id)

    async def GetRun(self, call: Call) -> RunSummary:
        return await self.runs.get(call.customer.id, call.request.id)

    async def GetRunGraph(self, call: Call) -> RunGraph:
        return await self.runs.graph(call.customer, call.request.id)
