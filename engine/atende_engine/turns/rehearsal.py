"""Trying an agent's draft on one message, changing nothing."""

import asyncio
from dataclasses import dataclass
from typing import Annotated
from uuid import uuid4

from pydantic import BaseModel, Field

from atende_engine.clock import Clock
from atende_engine.errors import NotFound
from atende_engine.routing.agents import Agents
from atende_engine.runs.run import LAPSED
from atende_engine.runs.worker import MAX_SECONDS, Worker
from atende_engine.shapes import NotBlank
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.answering import Answering, Inbound
from atende_engine.turns.contract import ActionRequired, TurnReply, TurnRequest
from atende_engine.turns.rendering import render


class Line(BaseModel):
    text: Annotated[str, Field(max_length=10_000), NotBlank]


@dataclass(frozen=True)
class Rehearsals:
    clock: Clock
    agents: Agents
    answering: Answering
    worker: Worker

    async def rehearse(self, customer: Customer, agent_id: str, line: Line) -> TurnReply:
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
                "input": {"parts": [{"type": "text", "text": line.text}]},
                "deadlineMs": 120_000,
                "trace": {"executionId": f"exec_{id}"},
                "interaction": "multi_turn",
            }
        )
        audience = Audience(customer, EndUser(ref=request.user.ref), agent.config.channel_account_id)
        inbound = Inbound(request, audience, None, asyncio.get_running_loop().time() + MAX_SECONDS, self.clock())
        work = self.answering.begin(agent, agent.config, inbound, {}, lambda _: (), supervised=True)
        answer = await asyncio.shield(self.worker.detach(customer, work))
        if not (answer.run_id and answer.paused_at):
            return answer.reply
        run = await self.worker.journal.load(customer.id, answer.run_id)
        question = run.message
        await self.worker.fail(run, LAPSED)
        if not answer.writes:
            return answer.reply
        write = answer.writes[0]
        return TurnReply(
            status="action_required",
            outputs=render(question, (), (), inbound.language),
            signals=[ActionRequired(action_id=run.id, name=write.action, arguments=write.params)],
        )
