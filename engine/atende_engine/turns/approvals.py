"""What waits for an operator's yes: an assisted agent's writes or answer, and the effects that a rule holds back."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from atende_engine.actions.builtin import withdrawals
from atende_engine.actions.context import Withdrawal
from atende_engine.channels.jelou import ActionRequired, HandoffRequested, TurnReply
from atende_engine.channels.rendering import plain_text, render
from atende_engine.conversations.conversations import Conversation, Conversations
from atende_engine.conversations.events import explaining, noting
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict, NotFound, Unavailable
from atende_engine.core.language import Language, language_of
from atende_engine.core.types import Json, NotBlank
from atende_engine.runs.run import CANCELLED, LAPSED, REJECTED, Failure, Run
from atende_engine.runs.runs import Runs
from atende_engine.runs.worker import Attempt
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.storage.tables import Page, Paging, Resource, Table
from atende_engine.tenancy.customers import Customer, Customers
from atende_engine.turns import approval_notices as notices
from atende_engine.turns.after_hours import heeding_hours
from atende_engine.turns.drafts import reworded, words_of
from atende_engine.turns.ledger import TurnQueue
from atende_engine.turns.replies import Answer, ProposedWrite, answer_of, giving_up
from atende_engine.turns.session import Session
from atende_engine.turns.sessions import Sessions

TAKEN_UP_AFTER = timedelta(seconds=30)
"""A decision is carried out by the call that makes it. Its job is for when that call fails, or its server dies."""
MAX_ATTEMPTS = 5
MAX_PENDING = 20
"""How many approvals rules may hold in one conversation."""

_JOB = "approval"
_NOT_SUBMITTED = Failure(code=LAPSED.code, message="the same request, or too many others, already wait for an operator")

Status = Literal["pending", "approved", "rejected", "voided", "expired", "withdrawn"]
Ending = Literal["done", "failed", "unknown", "stopped"]
OperatorText = Annotated[str, Field(max_length=20_000), NotBlank]


class Approval(Resource):
    conversation_id: str
    agent_id: str
    run_id: str | None
    status: Status = "pending"
    kind: Literal["write", "answer"]
    rule: str | None = None
    """None in assisted mode, unless a rule asks for it too."""
    writes: list[ProposedWrite]
    draft: str
    text: str | None = None
    """What the operator said in place of the agent's answer."""
    answer: Answer
    decided_at: str = ""
    is_carried_out: bool = False
    outcome: Ending | None = None
    failure: str | None = None
    parts: list[Json] = Field(default_factory=list, exclude=True)
    words: str = Field(default="", exclude=True)

    def model_post_init(self, _: object) -> None:
        self.parts, self.words = self.answer.reply.wire()["outputs"], words_of(self.answer.reply.outputs)

    @property
    def effects(self) -> list[tuple[str, ProposedWrite]]:
        """A rule's writes, each after its fingerprint."""
        return list(zip(self.answer.fingerprints, self.writes, strict=True))


class ApprovalFilter(BaseModel):
    status: Status | None = None
    conversation_id: str | None = None


class ApprovalDecision(BaseModel):
    approve: bool
    text: OperatorText | None = None


class _Outcome(NamedTuple):
    verdict: str
    """Reminds the person of their request and says how it ended, for when that comes late."""
    answer: Answer
    ending: list[Statement]
    """Ends a run that is left waiting."""
    result: Ending
    failure: str | None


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

    async def find(self, customer_id: str, ids: Sequence[str]) -> list[Approval]:
        """Those that are still to be decided or carried out."""
        found = [await self._table.find(customer_id, id=id) for id in ids]
        return [each for each in found if each and each.status not in ("expired", "withdrawn")]

    async def request(
        self, conversation: Conversation, session: Session, agent_id: str, answer: Answer, along: list[Statement]
    ) -> TurnReply:
        """Hold an assisted agent's answer back, as a part of a change to the session."""
        id = await self._create(conversation, agent_id, answer, along)
        session.approval_id, session.asked = id, None
        now = timestamp(self._clock())
        for signal in answer.reply.signals:  # They have asked for a person, whatever becomes of the draft.
            if isinstance(signal, HandoffRequested) and session.ask_for_a_person(signal.reason, now, is_drafted=True):
                along.append(noting(conversation.id, "handoff", now, signal.reason))
        return TurnReply(status="action_required", outputs=[], signals=[ActionRequired(action_id=id, name="approval")])

    async def submit(
        self,
        customer: Customer,
        conversation: Conversation,
        session: Session,
        agent_id: str,
        answer: Answer,
        along: list[Statement],
    ) -> Answer:
        """Send to an operator what a rule holds back, and give what to say. Any other answer is given back as it is.

        What already waits is neither sent again nor put to the person, which a rule may allow at another hour.
        """
        language = _language(answer, customer)
        for earlier in await self.find(customer.id, session.rule_approval_ids) if answer.fingerprints else []:
            if same := [write for fingerprint, write in earlier.effects if fingerprint in answer.fingerprints]:
                if earlier.run_id != answer.run_id:
                    along += await self.ending(customer.id, answer, _NOT_SUBMITTED)
                return notices.still_awaiting(answer, earlier.id, same, language)
        if not answer.rule:
            return answer
        if len(session.rule_approval_ids) >= MAX_PENDING:
            along += await self.ending(customer.id, answer, _NOT_SUBMITTED)
            return notices.left_undone(answer, "too_many_approvals", language)
        id = await self._create(conversation, agent_id, answer, along)
        session.rule_approval_ids = [*session.rule_approval_ids, id]
        return notices.awaiting(answer, id, language)

    async def _create(self, conversation: Conversation, agent_id: str, answer: Answer, along: list[Statement]) -> str:
        shown = {
            "agent_id": agent_id,
            "run_id": answer.run_id,
            "kind": "write" if answer.writes else "answer",
            "rule": answer.rule,
            "writes": [write.model_dump() for write in answer.writes],
            "draft": plain_text(answer.reply.outputs),
        }
        approval = self._table.new(
            conversation.customer_id, {**shown, "conversation_id": conversation.id, "answer": answer}
        )
        along.append(self._table.insert(approval))
        along += await self._sessions.announce(conversation, "approval.requested", {"id": approval.id, **shown})
        return approval.id

    async def void(self, session: Session, along: list[Statement]) -> None:
        """Void assisted mode's pending approval, if there is one, as a part of a change to the session."""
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
            approval,
            status="approved" if decision.approve else "rejected",
            text=decision.text,
            decided_at=timestamp(self._clock()),
        )
        await self._db.commit(
            customer.id,
            self._table.update(decided).or_raise(Conflict("the approval is no longer pending", code="not_pending")),
            noting(
                approval.conversation_id, "approval" if decision.approve else "rejection", decided.updated_at, None, id
            ),
            self._jobs.enqueue(_JOB, customer.id, id, at=self._clock() + TAKEN_UP_AFTER),
        )
        await asyncio.wait([self._runs.detach(customer, self._carry_out(customer, id, is_last_try=False))])
        return await self.get(customer.id, id)

    async def expire(self, approval: Approval) -> None:
        """End a rule's pending request that is too old to keep, unless it is decided first. A job tells the person."""
        with suppress(Conflict):
            await self._db.commit(approval.customer_id, *self._closing(approval, "expired"))

    async def withdrawal(self, conversation: Conversation, fingerprint: str) -> Withdrawal | None:
        session = await self._sessions.of(conversation)
        for each in await self.find(conversation.customer_id, session.rule_approval_ids):
            if each.status == "pending" and fingerprint in each.answer.fingerprints:
                return Withdrawal(
                    notices.in_words(each.writes), each.answer.fingerprints, self._closing(each, "withdrawn")
                )
        return None

    def _closing(self, approval: Approval, status: Literal["expired", "withdrawn"]) -> list[Statement]:
        now = timestamp(self._clock())
        closed = self._table.revised(approval, status=status, decided_at=now)
        line = noting(
            approval.conversation_id, "expiry" if status == "expired" else "withdrawal", now, None, approval.id
        )
        return [self._table.update(closed), line, self._jobs.enqueue(_JOB, approval.customer_id, approval.id)]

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
            outcome = await self._outcome(approval, Attempt(customer, conversation, fence=fence), is_last_try)

            async def send(session: Session, along: list[Statement]) -> None:
                along += [*outcome.ending, *fence()]
                if session.approval_id == id:
                    session.approval_id = None
                session.rule_approval_ids = [each for each in session.rule_approval_ids if each != id]
                tell = self._tell_late if approval.rule else self._tell
                told = outcome
                if self._is_overtaken(approval, session) and not outcome.answer.by_operator:
                    along += await self.ending(customer.id, outcome.answer, LAPSED)
                    is_news = outcome.result == "done" and approval.status == "approved"
                    nothing = _nothing(_language(approval.answer, customer))
                    told = outcome._replace(answer=nothing, result="stopped" if is_news else outcome.result)
                # Whoever withdrew it was told so in that turn.
                if approval.status != "withdrawn" and (approval.rule or told is outcome):
                    if await self._asks_to_withdraw(session, approval):
                        session.asked = None
                    await tell(customer, conversation, session, approval.agent_id, told, along)
                ended = self._table.revised(approval, is_carried_out=True, outcome=told.result, failure=told.failure)
                along.append(self._table.update(ended))
                along += [explaining(conversation.id, id, told.result)] if told.result != "done" else []

            await self._sessions.change(conversation, send)

    async def _asks_to_withdraw(self, session: Session, approval: Approval) -> bool:
        """Whether the open question is about taking this request back, which its end makes pointless."""
        if not (approval.rule and (asked := session.asked) and asked.is_confirmation and asked.run_id):
            return False
        with suppress(NotFound):
            if shown := (await self._runs.load(approval.customer_id, asked.run_id)).round.confirmation:
                targets = (withdrawals.target(each.action, each.notes) for each in shown.effects)
                return any(each in approval.answer.fingerprints for each in targets)
        return False

    def _is_overtaken(self, approval: Approval, session: Session) -> bool:
        """Whether an operator has stepped in. One who had the conversation before deciding a rule's request has not."""
        if approval.rule:
            return session.is_taken_over and session.taken_over_at > approval.decided_at
        return session.is_with_a_person(timestamp(self._clock()))

    async def _outcome(self, approval: Approval, attempt: Attempt, is_last_try: bool) -> _Outcome:
        customer, answer, text = attempt.customer, approval.answer, approval.text
        language, verdict, ending = _language(answer, customer), "", []
        result: Ending = "done"
        failure = None
        if approval.status == "rejected":
            ending = await self.ending(customer.id, answer, REJECTED)
            answer = _nothing(language)
            verdict = notices.rejection(approval.writes, language)
        elif approval.status == "withdrawn":
            answer, ending = _nothing(language), await self.ending(customer.id, answer, CANCELLED)
        elif approval.status == "expired":  # Ending its run would make that new again, and retention would keep it.
            answer, verdict = _nothing(language), notices.expiry(approval.created_at, customer.time_zone, language)
        elif approval.writes and approval.run_id:
            run = await self._runs.approve(approval.run_id, answer.pause_id, attempt)
            answer = await answer_of(
                run,
                customer,
                approval.agent_id,
                is_single_task=answer.is_single_task,
                is_for_whatsapp=answer.is_for_whatsapp,
            )
            verdict = notices.approval(approval.writes, run)
            if notices.undone(approval.writes, run):  # The operator wrote it expecting them to work.
                text, (result, failure) = None, _why_undone(run)
        if error := answer.reply.error:
            result, failure = "failed", failure or error.message or error.code
        if error and not is_last_try:
            await self._db.commit(customer.id, self._table.update(self._table.revised(approval, failure=failure)))
            raise Unavailable(error.message or error.code)
        if text and approval.kind == "answer" and approval.status == "approved":
            edited = reworded(answer, text, language)
            return _Outcome(
                "", edited, [] if edited.asked else await self.ending(customer.id, answer, LAPSED), result, None
            )
        if error and approval.rule:
            answer = giving_up(error.code, customer, language)
        goes_on = answer.writes or (approval.rule and answer.asked)
        if text and not (goes_on or error):
            ending += await self.ending(customer.id, answer, LAPSED)
            reply = answer.reply.model_copy(update={"outputs": render(text, (), (), language)})
            theirs = Answer(reply=reply, run_id=answer.run_id, language=language, by_operator=True)
            return _Outcome("", theirs, ending, result, failure)
        if approval.rule and not answer.rule:  # What an assisted agent goes on to is as safe from newer messages.
            writes = [write.model_copy(update={"rule": approval.rule}) for write in answer.writes]
            answer = answer.model_copy(update={"writes": writes})
        return _Outcome(text or verdict, answer, ending, result, failure)

    async def _tell(
        self,
        customer: Customer,
        conversation: Conversation,
        session: Session,
        agent_id: str,
        outcome: _Outcome,
        along: list[Statement],
    ) -> None:
        """In assisted mode, where the answer is to the person's latest message."""
        answer = await self.submit(customer, conversation, session, agent_id, outcome.answer, along)
        if answer.writes:
            await self.void(session, along)
            await self.request(conversation, session, agent_id, answer, along)
        else:
            along += await self._sessions.send(conversation, session, heeding_hours(answer, customer, self._clock()))

    async def _tell_late(
        self,
        customer: Customer,
        conversation: Conversation,
        session: Session,
        agent_id: str,
        outcome: _Outcome,
        along: list[Statement],
    ) -> None:
        """Under a rule, where the conversation may have moved on."""
        now, language = self._clock(), _language(outcome.answer, customer)
        answer = await self.submit(customer, conversation, session, agent_id, outcome.answer, along)
        if answer.asked and (session.open_question(timestamp(now)) or session.is_with_a_person(timestamp(now))):
            along += await self.ending(customer.id, answer, LAPSED)
            answer = notices.left_undone(answer, "rest_not_done", language)
        answer = heeding_hours(notices.opened_by(outcome.verdict, answer, language), customer, now)
        along += await self._sessions.interject(conversation, session, answer, language)


def _why_undone(run: Run) -> tuple[Ending, str]:
    if run.failure and run.failure.code == "effect_unknown":
        return "unknown", run.failure.message
    errors = [step.error for step in run.finished if step.status != "completed" and step.error]
    if errors or run.failure:
        return "failed", run.failure.message if run.failure and not errors else errors[-1]
    return "failed", "what was approved has changed since, so it was not done"


def _nothing(language: Language) -> Answer:
    return Answer(reply=TurnReply(status="completed", outputs=[]), language=language)


def _language(answer: Answer, customer: Customer) -> Language:
    return answer.language or language_of(customer.locale)
