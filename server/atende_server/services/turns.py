"""`/turns/{channelId}`."""

from dataclasses import dataclass

from atende_engine.channels.jelou import TurnReply, TurnRequest
from atende_engine.turns.turns import Turns
from atende_server.edge.call import Call
from atende_server.edge.turn_replies import as_http_body


@dataclass(frozen=True)
class TurnService:
    turns: Turns

    async def TakeTurn(self, call: Call, request: TurnRequest) -> TurnReply:
        return await self.turns.take(call.customer, call.request.channel_id, request, waited=call.age)

    async def TakeTurnFromJson(self, call: Call, request: TurnRequest) -> dict[str, str | bytes]:
        return as_http_body(await self.TakeTurn(call, request))
