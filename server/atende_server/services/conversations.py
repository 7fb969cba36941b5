"""What a business's staff do: `/ai/conversations` and `/ai/approvals`."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

from atende_engine.conversations.attachments import Attachments
from atende_engine.storage.tables import Page, Paging
from atende_engine.turns.approvals import Approval, ApprovalDecision, ApprovalFilter, Approvals
from atende_engine.turns.listing import ConversationDetail, ConversationFilter, ConversationPage, ConversationStatus
from atende_engine.turns.operator import OperatorActions, OperatorMessage
from atende_server.edge.call import Call
from atende_server.services.downloads import send_as_download

PIECE_BYTES = 2**20
"""A gRPC client takes messages of up to 4 MiB by default."""
_HARMLESS = re.compile(r"image/(jpeg|png|gif|webp)|(audio|video)/[a-z0-9.-]+|application/pdf")
"""The types that hold no script. The sender chose the type, so any other is not passed on."""


@dataclass(frozen=True)
class ConversationService:
    operator: OperatorActions
    attachments: Attachments

    async def ListConversations(self, call: Call, paging: Paging, wanted: ConversationFilter) -> ConversationPage:
        return await self.operator.page(call.customer.id, paging, wanted)

    async def GetConversation(self, call: Call, paging: Paging) -> ConversationDetail:
        return await self.operator.read(call.customer.id, call.request.id, paging)

    async def DownloadAttachment(self, call: Call) -> AsyncIterator[dict[str, str | bytes]]:
        attachment = await self.attachments.get(call.customer.id, call.request.id)
        content = await self.attachments.content(call.customer.id, attachment.id)
        served_as = attachment.media_type if _HARMLESS.fullmatch(attachment.media_type) else "application/octet-stream"
        await send_as_download(call, attachment.filename or attachment.id)
        for start in range(0, len(content) or 1, PIECE_BYTES):
            yield {"content_type": served_as, "data": content[start : start + PIECE_BYTES]}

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
