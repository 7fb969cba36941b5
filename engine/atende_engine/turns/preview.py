"""Trying an agent's draft on one message, changing nothing."""

import asyncio
from dataclasses import dataclass
from typing import Annotated
from uuid import uuid4

from pydantic import BaseModel, Field

from atende_engine.agents.agents import Agents
from atende_engine.channels.jelou import ActionRequired, TurnReply, TurnRequest
from atende_engine.channels.rendering import render
from atende_engine.core.clock import Clock
from atende_engine.core.errors import NotFound
from atende_engine.core.types import NotBlank
from atende_engine.runs.run import LAPSED
from atende_engine.runs.runs import Runs
from atende_engine.runs.worker import MAX_SECONDS
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.after_hours import heeding_hours
from atende_engine.turns.agent_caller import AgentCaller, Inbound
from atende_engine.turns.approval_notices import awaiting
from atende_engine.turns.incoming import Incoming


class PreviewMessage(BaseModel):
    text: Annotated[str, Field(max_length=10_000), NotBlank]


@dataclass(frozen=True)
class Previews:
    clock: Clock
    agents: Agents
    caller: AgentCaller
    runs: Runs

    async def preview(self, customer: Customer, agent_id: str, message: PreviewMessage) -> TurnReply:
        """As a new end user with no records. It stops before the first writes, and shows them."""
        agent, id = await self.agents.get(customer.id, agent_id), uuid4().hex
        if agent.archived:
            raise NotFound("the agent is archived")
        request = TurnRequest.model_validate(
            {
                "turnId": f"trn_{id}",
                "inputId": f"inp_{id}",
                "conversation": {"key": f"test:{id}", "channel": "other", "locale": customer.locale},
                "user": {"ref": f"usr_{id}"},
                "input": {"parts": [{"type": "text", "text": message.text}]},
                "deadlineMs": 120_000,
                "trace": {"executionId": f"exec_{id}"},
                "interaction": "multi_turn",
            }
        )
        audience = Audience(customer, EndUser(ref=request.user.ref), agent.config.channel_account_id)
        incoming = Incoming.of_request(request, [{"type": "text", "text": request.text}])
        inbound = Inbound(incoming, audience, None, asyncio.get_running_loop().time() + MAX_SECONDS, self.clock())
        work = self.caller.begin(agent, agent.config, inbound, None, lambda _: ())
        answer = heeding_hours(await asyncio.shield(self.runs.detach(customer, work)), customer, self.clock())
        if not (answer.run_id and answer.paused_at):
            return answer.reply
        run = await self.runs.load(customer.id, answer.run_id)
        question = run.message
        await self.runs.fail(run, LAPSED)
        if not answer.writes:
            return answer.reply
        write = answer.writes[0]
        notice = heeding_hours(awaiting(answer, run.id, run.language), customer, self.clock())
        return TurnReply(
            status="action_required",
            outputs=notice.reply.outputs if answer.rule else render(question, (), (), inbound.language),
            signals=[ActionRequired(action_id=run.id, name=write.action, arguments=write.params)],
        )
