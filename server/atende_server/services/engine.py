"""`/runWithAgents` and `/listActions`."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from atende_engine.actions.catalogue import Catalogue
from atende_engine.actions.context import ActionListing
from atende_engine.runs.api import RunApi
from atende_engine.runs.requests import RunRequest
from atende_engine.runs.results import Event, RunReply
from atende_engine.tenancy.audience import Audience
from atende_server.edge.call import Call


@dataclass(frozen=True)
class EngineService:
    runs: RunApi
    catalogue: Catalogue

    async def RunWithAgents(self, call: Call, request: RunRequest) -> dict[str, RunReply]:
        return {"data": await self.runs.run(call.customer, request)}

    def StreamRunWithAgents(self, call: Call, request: RunRequest) -> AsyncIterator[Event]:
        return self.runs.stream(call.customer, request)

    async def ListActions(self, call: Call) -> dict[str, dict[str, list[ActionListing]]]:
        actions = await self.catalogue.listing(Audience(call.customer))
        return {"data": {"actions": [action for action in actions if action.end_user or not call.end_users_only]}}
