"""`/ai/conversations`."""

from dataclasses import dataclass

from atende_engine.conversations.conversations import Conversation, Conversations, History
from atende_engine.storage.tables import Page
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ConversationService:
    conversations: Conversations

    async def ListConversations(self, call: Call) -> Page[Conversation]:
        key = call.request.key if call.request.HasField("key") else None
        return await self.conversations.page(call.customer.id, call.paging, key)

    async def GetConversation(self, call: Call) -> History:
        return await self.conversations.history(call.customer.id, call.request.id, call.paging)
