"""What a business's staff do: `/ai/conversations` and `/ai/approvals`."""

from dataclasses import dataclass

from atende_engine.storage.tables import Page, Paging
from atende_engine.turns.approvals import Approval, ApprovalDecision, ApprovalFilter, Approvals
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

    async def ListConversations(
        self, call: Call, paging: Paging, wanted: ConversationFilter
    ) -> Page[ListedConversation]:
        return await self.operator.page(call.customer.id, paging, wanted)

    async def GetConversation(self, call: Call, paging: Paging) -> ConversationDetail:
        return await self.operator.read(call.customer.id, call.request.id, paging)

    async def TakeOverConversation(self, call: Call) -> ConversationStatus:
        return await self.operator.take_over(call.customer, call.request.id)

    async def ReleaseConversation(self, call: Call) -> ConversationStatus:
        return await self.operator.release(call.customer, call.request.id)

    async def SendMessage(self, call: Call, message: OperatorMessage) -> ConversationStatus:
        return await self.operator.say(call.customer, call.request.id, message)


@dataclass(frozen=True)
class ApprovalService:
    approvals: Approvals

    async def ListApprovals(self, call: Call, paging: Paging, wanted: ApprovalFilter) -> Page[Approval]:
        return await self.approvals.page(call.customer.id, paging, wanted)

    async def GetApproval(self, call: Call) -> Approval:
        return await self.approvals.get(call.customer.id, call.request.id)

    async def DecideApproval(self, call: Call, decision: ApprovalDecision) -> Approval:
        return await self.approvals.decide(call.customer, call.request.id, decision)
