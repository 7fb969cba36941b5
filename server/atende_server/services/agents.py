"""`/ai/agents`."""

from dataclasses import dataclass

from atende_engine.agents.agents import Agent, AgentChange, AgentOperation, Agents, ExternalSecrets, NewAgent
from atende_engine.core.types import Json
from atende_engine.storage.tables import Page, Paging, Revision
from atende_engine.turns.preview import PreviewMessage, Previews
from atende_server.edge.call import Call


@dataclass(frozen=True)
class AgentService:
    agents: Agents
    previews: Previews

    async def CreateAgent(self, call: Call, new: NewAgent) -> Agent:
        return _shown(await self.agents.create(call.customer.id, new))

    async def ListAgents(self, call: Call, paging: Paging) -> Page[Agent]:
        page = await self.agents.page(call.customer.id, paging)
        return Page(data=[_shown(agent) for agent in page.data], next_page_token=page.next_page_token)

    async def GetAgent(self, call: Call) -> Agent:
        return _shown(await self.agents.get(call.customer.id, call.request.id))

    async def ReplaceAgent(self, call: Call, change: AgentChange) -> Agent:
        return _shown(await self.agents.replace(call.customer.id, call.request.id, change))

    async def DeleteAgent(self, call: Call) -> Agent:
        return _shown(await self.agents.archive(call.customer.id, call.request.id))

    async def PublishAgent(self, call: Call, revision: Revision) -> Agent:
        return _shown(await self.agents.publish(call.customer.id, call.request.id, revision))

    async def OperateAgent(self, call: Call, operation: AgentOperation) -> Agent:
        return _shown(await self.agents.operate(call.customer.id, call.request.id, operation))

    async def TestAgent(self, call: Call, message: PreviewMessage) -> dict[str, Json]:
        reply = await self.previews.preview(call.customer, call.request.id, message)
        return {"result": reply.wire()}

    async def CompareAgent(self, call: Call, secrets: ExternalSecrets) -> dict[str, bool]:
        return {"same": await self.agents.holds(call.customer.id, call.request.id, secrets)}


def _shown(agent: Agent) -> Agent:
    return agent.model_copy(
        update={"revision": agent.draft_revision, "has_unpublished_draft": agent.config != agent.published_config}
    )
