"""A turn, from a message on a channel to its reply."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from atende_engine.agents.agents import Agent, Agents
from atende_engine.channels.channels import Channel, Channels
from atende_engine.channels.jelou import TurnReply, TurnRequest, failure
from atende_engine.channels.rendering import chosen
from atende_engine.conversations.conversations import Conversation, Conversations, NewMessage
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import AtendeError, NotFound
from atende_engine.core.language import say
from atende_engine.models.chat import LASTING_FAULTS
from atende_engine.outbound.followups import Followups
from atende_engine.routing.decider import Decider
from atende_engine.routing.decision import RoutingState
from atende_engine.routing.routers import Routers
from atende_engine.runs.consent import verdict
from atende_engine.runs.run import LAPSED
from atende_engine.runs.worker import Worker
from atende_engine.storage.database import Statement
from atende_engine.telemetry.work import Work
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.agent_caller import AgentCaller, Inbound
from atende_engine.turns.approvals import Approvals
from atende_engine.turns.ledger import Ledger, SessionChanged, SpentInput, Turn, TurnQueue
from atende_engine.turns.replies import Answer, Asked, giving_up, handing_off, offering_a_person, saying
from atende_engine.turns.sessions import Session, Sessions

MESSAGES_FOR_THE_CLASSIFIER = 6

SILENCE = Answer(reply=TurnReply(status="completed", outputs=[]))
BLOCKED = Answer(reply=TurnReply(status="blocked", outputs=[]))
TIMED_OUT = failure("timeout", "the turn did not finish before the deadline", retryable=True)


@dataclass(frozen=True)
class Turns:
    clock: Clock
    worker: Worker
    conversations: Conversations
    channels: Channels
    agents: Agents
    routers: Routers
    decider: Decider
    answering: AgentCaller
    sessions: Sessions
    approvals: Approvals
    ledger: Ledger
    queue: TurnQueue
    followups: Followups

    async def take(self, customer: Customer, channel_id: str, request: TurnRequest) -> TurnReply:
        with self.worker.telemetry.watch("turn", "turn", customer=customer.id) as watched:
            reply = await self._take(customer, channel_id, request, watched)
            # An external agent chooses its own error codes, and might put anything in them.
            watched.outcome, watched.error = reply.status, reply.status if reply.error else None
        return reply

    async def _take(self, customer: Customer, channel_id: str, request: TurnRequest, watched: Work) -> TurnReply:
        """Work stops at a cut-off, which leaves time to store the reply and send it before the deadline."""
        seconds = request.deadline_ms / 1000
        margin = min(max(seconds * 0.1, 0.35), 2.0)
        deadline = asyncio.get_running_loop().time() + seconds
        channel = await self.channels.get(customer.id, channel_id)
        if not channel.owner:
            raise NotFound("no agent or router answers this channel")
        watched.facts["channel"] = channel.id
        taking = self._in_its_turn(customer, channel, request, deadline - margin, self.clock())
        work = self.worker.detach(customer, taking, (channel.id, request.user.ref))
        await asyncio.wait([work], timeout=seconds - margin / 3)
        return work.result() if work.done() else TIMED_OUT

    async def _in_its_turn(
        self, customer: Customer, channel: Channel, request: TurnRequest, cutoff: float, arrived_at: datetime
    ) -> TurnReply:
        audience, key = Audience(customer, _vouched(request, channel), channel.id), request.conversation.key
        refuse_spent = partial(self.ledger.refuse_spent, customer.id, channel.id, key, request.input_id)
        try:
            async with self.queue.place(customer.id, channel.id, key, until=cutoff) as fence:
                try:
                    conversation = await self.conversations.open(audience, key, refuse_spent)
                except NotFound:  # The key is another person's.
                    return BLOCKED.reply
                turn, stored = await self.ledger.find(conversation, request.input_id)
                if turn and turn.reply:
                    return turn.reply
                inbound, session = (
                    Inbound(request, audience, conversation, cutoff, arrived_at, fence),
                    stored or self.sessions.new(conversation),
                )
                return await _TurnInHand(self, inbound, conversation, session, turn).reply()
        except SpentInput:
            return SILENCE.reply
        except TimeoutError:
            return TIMED_OUT
        except AtendeError as error:
            return failure("provider_error", f"the turn failed: {error.code}", retryable=True)


class _TurnInHand:
    def __init__(
        self, turns: Turns, inbound: Inbound, conversation: Conversation, session: Session, tried: Turn | None
    ) -> None:
        self._turns = turns
        self._inbound = inbound
        self._conversation = conversation
        self._session = session
        self._now = timestamp(turns.clock())
        self._turn = tried or Turn(
            conversation_id=conversation.id, input_id=inbound.request.input_id, created_at=self._now
        )
        self._is_heard = tried is not None
        """Whether the message is in the history."""
        self._agent: Agent | None = None

    async def reply(self) -> TurnReply:
        answer = await self._current_answer()

        async def settle(session: Session, along: list[Statement]) -> TurnReply:
            along += [] if answer is BLOCKED else self._hearing()
            reply = session.opening(await self._outgoing(answer, session, along))
            self._turn.reply = None if reply.error and reply.error.retryable else reply
            along += [self._turns.ledger.save(self._turn), *self._inbound.fence()]
            return reply

        return await self._turns.sessions.change(self._conversation, settle, self._session)

    async def _current_answer(self) -> Answer:
        """A takeover cancels the runs that it finds. One that has yet to start is refused, and the turn looks again."""
        before = self._turn.run_id, self._is_heard
        while True:
            try:
                return await self._answer()
            except SessionChanged:
                self._turn.run_id, self._is_heard = before
                self._session = await self._turns.sessions.of(self._conversation)

    async def _answer(self) -> Answer:
        turns, inbound, turn, audience = self._turns, self._inbound, self._turn, self._inbound.audience
        channel = await turns.channels.get(audience.customer.id, audience.channel_id)
        if not (audience.end_user and channel.admits(audience.end_user, audience.customer.locale)):
            return BLOCKED
        if self._session.approval_id:
            await turns.sessions.change(self._conversation, turns.approvals.void)
            self._session = await turns.sessions.of(self._conversation)
        if self._session.is_with_a_person(self._now):
            return SILENCE
        if turn.run_id and turn.agent_id:
            self._agent = await turns.agents.get(audience.customer.id, turn.agent_id)
            is_latest = all(
                each.input_id == turn.input_id for each in await turns.ledger.last(self._conversation.id, 1)
            )
            return await turns.answering.rejoin(turn.run_id, turn.agent_id, inbound, is_latest=is_latest)

        asked = self._session.open_question(self._now)
        if asked and asked.offers_a_person:
            if self._accepts(asked):
                return handing_off("unanswered", audience.customer, inbound.language)
            asked = None
        has_one_agent = channel.owner is not None and channel.owner.kind == "agent"
        reply = await turns.answering.reply_to(asked, inbound, has_one_agent=has_one_agent) if asked else None
        await self._route(channel, reply.agent_id if reply else None)
        if not turn.agent_id:
            return self._unrouted()
        self._agent = agent = await turns.agents.get(audience.customer.id, turn.agent_id)
        if reply and reply.run and reply.agent_id == agent.id:
            may_confirm = bool(reply.run.round.confirmation) and await self._was_asked_last()
            return await turns.answering.resume(
                reply.run, agent, reply.text, inbound, self._session.variables, self._starting, may_confirm=may_confirm
            )
        assert agent.published_config
        answer = await turns.answering.begin(
            agent,
            agent.published_config,
            inbound,
            self._session.variables,
            self._starting,
            supervised=agent.mode == "assisted",
            released_at=self._session.released_at,
        )
        # A picture that the agent cannot read leaves its question open. A yes would no longer follow a confirmation.
        stays_open = reply and asked and asked.run_id and not inbound.text and not asked.is_confirmation
        return answer.model_copy(update={"asked": asked}) if stays_open else answer

    def _accepts(self, offer: Asked) -> bool:
        text = chosen(self._inbound.text, offer.question.options) or self._inbound.text
        return verdict(text, [say("talk_to_a_person", self._inbound.language)]) == "yes"

    async def _was_asked_last(self) -> bool:
        """Whether the question had gone out when this message came, and nothing has gone out since."""
        session = self._session
        if session.outbox or self._inbound.arrived_at < session.asked_at:
            return False
        return not await self._turns.followups.has_fired_since(session.id, session.asked_at)

    async def _route(self, channel: Channel, asking_agent_id: str | None) -> None:
        turns, turn, inbound = self._turns, self._turn, self._inbound
        if not channel.owner or channel.owner.kind == "agent":
            turn.agent_id = channel.owner.id if channel.owner else None
            return
        router = await turns.routers.get(channel.customer_id, channel.owner.id)
        reads_history = inbound.text and not asking_agent_id and router.config.classifier.provider != "local"
        decision = await turns.decider.decide(
            router,
            inbound.text,
            await turns.conversations.last(self._conversation, MESSAGES_FOR_THE_CLASSIFIER) if reads_history else (),
            standing=RoutingState(self._session.agent_id, asking_agent_id=asking_agent_id),
            active_only=True,
            seconds=inbound.seconds_left / 3,
        )
        if not inbound.text and not decision.agent_id:  # Nothing was classified, so it is no miss.
            return
        for field in ("outcome", "agent_id", "intent_name", "confidence", "error_code", "sticks"):
            setattr(turn, field, getattr(decision, field))

    def _unrouted(self) -> Answer:
        customer, language = self._inbound.audience.customer, self._inbound.language
        if not self._inbound.text:
            return saying(say("text_only", language), language)
        if self._turn.outcome != "no_match":
            cause = self._turn.error_code or "not_active"
            if cause in LASTING_FAULTS:
                return giving_up(cause, customer, language)
            code = "timeout" if cause == "model_timeout" else "provider_error"
            return Answer(reply=failure(code, f"the message could not be routed: {cause}", retryable=True))
        if self._session.has_missed:
            return handing_off("no_match", customer, language)
        return saying(say("what_do_you_need", language), language)

    async def _outgoing(self, answer: Answer, session: Session, along: list[Statement]) -> TurnReply:
        """A person may have taken over while the agent was thinking, and the agent must not talk over them."""
        if answer is BLOCKED:
            return answer.reply
        if session.is_with_a_person(self._now):
            along += await self._turns.approvals.ending(session.customer_id, answer, LAPSED)
            return SILENCE.reply
        if self._turn.outcome:
            session.agent_id = self._turn.agent_id if self._turn.sticks else None
            session.has_missed = self._turn.outcome == "no_match"
        if answer.reply.error:
            return answer.reply
        if self._agent and answer.is_unanswered and session.unanswered:
            answer = offering_a_person(answer, self._agent.id, self._inbound.language)
        if answer.run_id and not (answer.reply.outputs or answer.writes):  # It leaves any newer question open.
            return answer.reply
        if self._agent and (answer.writes or (self._agent.mode == "assisted" and answer.is_a_draft)):
            return await self._turns.approvals.request(self._conversation, session, self._agent.id, answer, along)
        along += await self._turns.sessions.record_reply(self._conversation, session, answer)
        return answer.reply

    def _starting(self, run_id: str) -> list[Statement]:
        """With the run, store that it is this turn's: a retry then goes on with it, and begins no other."""
        self._turn.run_id = run_id
        ledger = self._turns.ledger
        statements = [*self._hearing(), ledger.save(self._turn), ledger.guard(self._turn, self._session)]
        self._is_heard = True
        return statements

    def _hearing(self) -> list[Statement]:
        kinds = " ".join(f"[{part.type}]" for part in self._inbound.request.input.parts)
        said = NewMessage("user", self._inbound.request.text or kinds, False, self._turn.run_id)
        return [] if self._is_heard else self._turns.conversations.append(self._conversation, [said])


def _vouched(request: TurnRequest, channel: Channel) -> EndUser:
    """A platform knows whose phone wrote. Its flows collect the other contacts by typing, so they prove nothing."""
    user, trusted = request.user, channel.trusted_user_fields
    fields = {
        "phone": user.phone,
        "name": user.name,
        "email": user.email if "email" in trusted else None,
        "legal_id": user.legal_id if "legalId" in trusted else None,
    }
    return EndUser(ref=user.ref, **{name: value for name, value in fields.items() if value and value.strip()})
