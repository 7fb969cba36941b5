"""`/ai/conversations/{id}/scenario`."""

from dataclasses import dataclass

from atende_engine.privacy.scenarios import ScenarioFile, ScenarioWriter
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ScenarioService:
    writer: ScenarioWriter

    async def GetScenario(self, call: Call) -> ScenarioFile:
        return await self.writer.of(call.customer, call.request.id)
