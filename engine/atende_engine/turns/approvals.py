"""Assisted mode: an operator approves an agent's writes, or else its answer, before they happen."""

import asyncio
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from atende_engine.channels.jelou import ActionRequired, TurnReply
from atende_engine.channels.rendering import plain_text, render
from atende_engine.conversations.conversations import Conversation, Conversations
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict, Unavailable
from atende_engine.core.language import language_of
from atende_engine.core.types import NotBlank
from atende_engine.runs.run import LAPSED, REJECTED, Failure
from atende_engine.runs.runs import Runs
from atende_engine.runs.worker import Attempt
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.storage.tables import Page, Paging, Resource, Table
from atende_engine.tenancy.customers import Customer, Customers
from atende_engine.turns.ledger import TurnQueue
from atende_engine.turns.replies import Answer, ProposedWrite, answer_of
from atende_engine.turns.sessions import Session, Sessions

TAKEN_UP_AFTER = timedelta(seconds=30)
"""A decision is carried out by the call that makes it. Its job is for when that call fails, or its server dies."""
MAX_ATTEMPTS = 5

_JOB = "approval"

Status = Literal["pending", "approved", "rejected", "voided"]
OperatorText = Annotated[str, Field(max_length=20_000), NotBlank]


class Approval(Resource):
    conversation_id: str
    agent_id: str
    run_id: str | None
    status: Status = "pending"
    kind: Literal["write", "answer"]
    writes: list[ProposedWrite]
    draft: str
    text: str | None = None
    """What the operator said in place of the agent's answer."""
    answer: Answer
    is_carried_out: bool = False


class ApprovalFilter(BaseModel):
    status: Status | None = None
    conversation_id: str | None = None


class ApprovalDecision(BaseModel):
    approve: bool
    text: OperatorText | None = None


class Approvals:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        jobs: Jobs,
        customers: Customers,
        conversations: Conversations,
        sessions: Sessions,
        queue: TurnQueue,
        runs: Runs,
    ) -> None:
        self._db = db
        self._clock = clock
        self._jobs = jobs
        self._customers = customers
        self._conversations = conversations
        self._sessions = sessions
        self._queue = queue
        self._runs = runs
        self._table = Table(db, clock, "approvals", Approval, ["conversation_id", "status"])
        jobs.handle(_JOB, self._take_up, at_once=10)

    async def get(self, customer_id: str, id: str) -> Approval:
        return await self._table.get(customer_id, id)

    async def page(self, customer_id: str, paging: Paging, only: ApprovalFilter) -> Page[Approval]:
        return await self._table.page(customer_id, paging, newest_first=True, **only.model_dump(exclude_none=True))

    async def request(
        self, conversation: Conversation, session: Session, agent_id: str, answer: Answer, along: list[Statement]
    ) -> TurnReply:
        """Hold an answer back, as a part of a change to the session."""
        shown = {
            "agent_id": agent_id,
            "run_id": answer.run_id,
            "kind": "write" if answer.writes else "answer",
            "writes": [write.model_dump() for write in answer.writes],
            "draft": plain_text(answer.reply.outputs),
        }
        approval = self._table.new(
            conversation.customer_id, {**shown, "conversation_id": conversation.id, "answer": answer}
        )
        session.approval_id, session.asked = approval.id, None
        along.append(self._table.insert(approval))
        along += await self._sessions.announce(conversation, "approval.requested", {"id": approval.id, **shown})
        return TurnReply(
            status="action_required", outputs=[], signals=[ActionRequired(action_id=approval.id, name="approval")]
        )

    async def void(self, session: Session, along: list[Statement]) -> None:
        """Void the pending approval, if there is one, as a part of a change to the session."""
        approval = await self._table.find(session.customer_id, id=session.approval_id) if session.approval_id else None
        if approval and approval.status == "pending":
            along.append(self._table.update(self._table.revised(approval, status="voided")))
            along += await self.ending(session.customer_id, approval.answer, LAPSED)
        session.approval_id = None

    async def ending(self, customer_id: str, unsent: Answer, why: Failure) -> list[Statement]:
        """What ends the run that waits behind an answer which will never go out."""
        return await self._runs.ending(customer_id, unsent.run_id, unsent.paused_at, why)

    async def decide(self, customer: Customer, id: str, decision: ApprovalDecision) -> Approval:
        approval = await self.get(customer.id, id)
        if approval.status != "pending":
            raise Conflict(f"the approval is already {approval.status}", code="not_pending")
        decided = self._table.revised(
            approval, status="approved" if decision.approve else "rejected", text=decision.text
        )
        await self._db.commit(
            self._table.update(decided).or_raise(Conflict("the approval is no longer pending", code="not_pending")),
            self._jobs.enqueue(_JOB, customer.id, id, at=self._clock() + TAKEN_UP_AFTER),
        )
        await asyncio.wait([self._runs.detach(customer, self._carry_out(customer, id, is_last_try=False))])
        return await self.get(customer.id, id)

    async def _take_up(self, job: Job) -> None:
        if await self._table.find(job.customer_id, id=job.subject):
            customer = await self._customers.get(job.customer_id)
            await self._carry_out(customer, job.subject, is_last_try=job.attempts >= MAX_ATTEMPTS)

    async def _carry_out(self, customer: Customer, id: str, *, is_last_try: bool) -> None:
        conversation = await self._conversations.get(customer.id, (await self.get(customer.id, id)).conversation_id)
        async with self._queue.place(customer.id, conversation.channel_id, conversation.key) as fence:
            approval = await self.get(customer.id, id)
            if approval.is_carried_out:
                return
            answer = await self._outcome(approval, Attempt(customer, conversation, fence=fence))
            ending = await self.ending(customer.id, approval.answer, REJECTED) if approval.status == "rejected" else []
            if approval.text and not (answer.writes or answer.reply.error):
                ending += await self.ending(customer.id, answer, LAPSED)
                outputs = render(approval.text, (), (), language_of(customer.locale))
                reply = answer.reply.model_copy(update={"outputs": outputs})
                answer = Answer(reply=reply, run_id=answer.run_id, by_operator=True)
            if answer.reply.error and not is_last_try:
                raise Unavailable(answer.reply.error.message or answer.reply.error.code)

            async def send(session: Session, along: list[Statement]) -> None:
                along += [self._table.update(self._table.revised(approval, is_carried_out=True)), *ending, *fence()]
                if session.approval_id == id:
                    session.approval_id = None
                if session.is_taken_over and not approval.text:
                    along += await self.ending(customer.id, answer, LAPSED)
                    return
                if answer.writes:
                    await self.void(session, along)
                    await self.request(conversation, session, approval.agent_id, answer, along)
                else:
                    along += await self._sessions.send(conversation, session, answer)

            await self._sessions.change(conversation, send)

    async def _outcome(self, approval: Approval, attempt: Attempt) -> Answer:
        held = approval.answer
        if approval.status == "rejected":
            return Answer(reply=TurnReply(status="completed", outputs=[]))
        if not (approval.writes and approval.run_id):
            return held
        run = await self._runs.approve(approval.run_id, held.pause_id, attempt)
        return await answer_of(
            run,
            attempt.customer,
            approval.agent_id,
            is_single_task=held.is_single_task,
            is_for_whatsapp=held.is_for_whatsapp,
        )
