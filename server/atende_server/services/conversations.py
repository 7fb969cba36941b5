"""`/ai/conversations`."""

from dataclasses import dataclass

from atende_engine.storage.tables import Page
from atende_engine.turns.operator import (
    ConversationDetail,
    ConversationFilter,
    ConversationStatus,
    ListedConversation,
    OperatorActions,
    OperatorMessage,
)
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ConversationService:
    operator: OperatorActions

    async def ListConversations(self, call: Call) -> Page[ListedConversation]:
        return await self.operator.page(call.customer.id, call.paging, call.read(ConversationFilter))

    async def GetConversation(self, call: Call) -> ConversationDetail:
        return await self.operator.read(call.customer.id, call.request.id, call.paging)

    async def TakeOverConversation(self, call: Call) -> ConversationStatus:
        return await self.operator.take_over(call.customer, call.request.id)

    async def ReleaseConversation(self, call: Call) -> ConversationStatus:
        return await self.operator.release(call.customer, call.request.id)

    async def SendMessage(self, call: Call) -> ConversationStatus:
        return await self.operator.say(call.customer, call.request.id, call.read(OperatorMessage))
