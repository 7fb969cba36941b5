"""`/ai/approvals`."""

from dataclasses import dataclass

from atende_engine.storage.tables import Page
from atende_engine.turns.approvals import Approval, ApprovalDecision, ApprovalFilter, Approvals
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ApprovalService:
    approvals: Approvals

    async def ListApprovals(self, call: Call) -> Page[Approval]:
        return await self.approvals.page(call.customer.id, call.paging, call.read(ApprovalFilter))

    async def GetApproval(self, call: Call) -> Approval:
        return await self.approvals.get(call.customer.id, call.request.id)

    async def DecideApproval(self, call: Call) -> Approval:
        return await self.approvals.decide(call.customer, call.request.id, call.read(ApprovalDecision))
