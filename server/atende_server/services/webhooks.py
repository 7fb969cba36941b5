"""`/ai/webhooks`."""

from dataclasses import dataclass

from atende_engine.outbound.webhooks import IssuedWebhook, NewWebhook, Webhook, WebhookChange, Webhooks
from atende_engine.storage.tables import Page
from atende_server.edge.call import Call


@dataclass(frozen=True)
class WebhookService:
    webhooks: Webhooks

    async def CreateWebhook(self, call: Call) -> IssuedWebhook:
        return await self.webhooks.create(call.customer.id, call.read(NewWebhook))

    async def ListWebhooks(self, call: Call) -> Page[Webhook]:
        return await self.webhooks.page(call.customer.id, call.paging)

    async def GetWebhook(self, call: Call) -> Webhook:
        return await self.webhooks.get(call.customer.id, call.request.id)

    async def ReplaceWebhook(self, call: Call) -> Webhook:
        return await self.webhooks.replace(call.customer.id, call.request.id, call.read(WebhookChange))

    async def DeleteWebhook(self, call: Call) -> None:
        await self.webhooks.delete(call.customer.id, call.request.id)
