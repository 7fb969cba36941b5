"""`/hooks/{customerId}/{channelId}`."""

from dataclasses import dataclass

from atende_engine.channels.connectors.connector import WebhookCall
from atende_engine.channels.connectors.hooks import Hooks
from atende_engine.tenancy.customers import Customers
from atende_engine.turns.inbox import Inbox
from atende_server.edge.call import Call


@dataclass(frozen=True)
class ConnectorService:
    hooks: Hooks
    customers: Customers
    inbox: Inbox

    async def AnswerHandshake(self, call: Call) -> dict[str, str | bytes]:
        request = call.request
        query = {f"hub.{field.name}": value for field, value in request.hub.ListFields()}
        challenge = await self.hooks.handshake(request.customer_id, request.channel_id, query)
        return {"content_type": "text/plain; charset=utf-8", "data": challenge.encode()}

    async def ReceiveEvents(self, call: Call) -> None:
        request = call.request
        sent = WebhookCall(call.headers, request.body.data, request.secret)
        channel, events = await self.hooks.read(request.customer_id, request.channel_id, sent)
        call.customer = await self.customers.get(channel.customer_id)
        if events:
            await self.inbox.receive(call.customer, channel, events)
