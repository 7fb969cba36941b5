"""`/turns/{channelId}`."""

from dataclasses import dataclass

from pydantic_core import to_json

from atende_engine.channels.jelou import TurnReply, TurnRequest
from atende_engine.turns.turns import Turns
from atende_server.edge.call import Call
from atende_server.edge.convert import with_exact_integers


@dataclass(frozen=True)
class TurnService:
    turns: Turns

    async def TakeTurn(self, call: Call, request: TurnRequest) -> TurnReply:
        return await self.turns.take(call.customer, call.request.channel_id, request)

    async def TakeTurnFromJson(self, call: Call, request: TurnRequest) -> dict[str, str | bytes]:
        reply = await self.TakeTurn(call, request)
        return {"content_type": "application/json", "data": to_json(with_exact_integers(reply.wire()))}
