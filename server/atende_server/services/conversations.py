"""`/ai/conversations`."""

from dataclasses import dataclass

from atende_engine.storage.tables import Page
from atende_engine.turns.desk import ConversationFilter, Desk, Listed, PersonsMessage, Record, Standing
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ConversationService:
    desk: Desk

    async def ListConversations(self, call: Call) -> Page[Listed]:
        return await self.desk.page(call.customer.id, call.paging, call.read(ConversationFilter))

    async def GetConversation(self, call: Call) -> Record:
        return await self.desk.read(call.customer.id, call.request.id, call.paging)

    async def TakeOverConversation(self, call: Call) -> Standing:
        return await self.desk.take_over(call.customer, call.request.id)

    async def ReleaseConversation(self, call: Call) -> Standing:
        return await self.desk.release(call.customer, call.request.id)

    async def SendMessage(self, call: Call) -> Standing:
        return await self.desk.say(call.customer, call.request.id, call.read(PersonsMessage))
