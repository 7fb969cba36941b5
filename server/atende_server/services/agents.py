"""`/ai/agents`."""

from dataclasses import dataclass

from atende_engine.agents.agents import Agent, AgentChange, AgentOperation, Agents, ExternalSecrets, NewAgent
from atende_engine.core.types import Json
from atende_engine.storage.tables import Page, Revision
from atende_engine.turns.preview import PreviewMessage, Previews
from atende_server.edge.call import Call


@dataclass(frozen=True)
class AgentService:
    agents: Agents
    previews: Previews

    async def CreateAgent(self, call: Call) -> Agent:
        return _shown(await self.agents.create(call.customer.id, call.read(NewAgent)))

    async def ListAgents(self, call: Call) -> Page[Agent]:
        page = await self.agents.page(call.customer.id, call.paging)
        return Page(data=[_shown(agent) for agent in page.data], next_page_token=page.next_page_token)

    async def GetAgent(self, call: Call) -> Agent:
        return _shown(await self.agents.get(call.customer.id, call.request.id))

    async def ReplaceAgent(self, call: Call) -> Agent:
        return _shown(await self.agents.replace(call.customer.id, call.request.id, call.read(AgentChange)))

    async def DeleteAgent(self, call: Call) -> Agent:
        return _shown(await self.agents.archive(call.customer.id, call.request.id))

    async def PublishAgent(self, call: Call) -> Agent:
        return _shown(await self.agents.publish(call.customer.id, call.request.id, call.read(Revision)))

    async def OperateAgent(self, call: Call) -> Agent:
        return _shown(await self.agents.operate(call.customer.id, call.request.id, call.read(AgentOperation)))

    async def TestAgent(self, call: Call) -> dict[str, Json]:
        reply = await self.previews.preview(call.customer, call.request.id, call.read(PreviewMessage))
        return {"result": reply.wire()}

    async def CompareAgent(self, call: Call) -> dict[str, bool]:
        return {"same": await self.agents.holds(call.customer.id, call.request.id, call.read(ExternalSecrets))}


def _shown(agent: Agent) -> Agent:
    return agent.model_copy(
        update={"revision": agent.draft_revision, "has_unpublished_draft": agent.config != agent.published_config}
    )
