"""A turn, from an admitted message to its stored reply."""

from dataclasses import dataclass, field, replace
from functools import partial

from atende_engine.agents.agents import Agent, Agents
from atende_engine.channels.channels import Channel, Channels
from atende_engine.channels.jelou import TurnReply
from atende_engine.channels.rendering import chosen, render
from atende_engine.conversations.conversations import Conversation, Conversations, NewMessage
from atende_engine.conversations.parts import text_of
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.language import say
from atende_engine.routing.decision import RoutingState
from atende_engine.runs.consent import verdict
from atende_engine.runs.run import LAPSED, Run
from atende_engine.storage.database import Statement
from atende_engine.turns.after_hours import NO_AGENT, handoff_reasons, heeding_hours
from atende_engine.turns.agent_caller import AgentCaller, Inbound
from atende_engine.turns.approval_notices import in_words
from atende_engine.turns.approvals import Approval, Approvals
from atende_engine.turns.dispatch import Dispatcher, unrouted
from atende_engine.turns.ledger import Ledger, SessionChanged, Turn
from atende_engine.turns.person_reasons import reason_in_turn
from atende_engine.turns.replies import Answer, Asked, asking_again, handing_off, joined, offering_a_person, saying
from atende_engine.turns.session import EVER, Session
from atende_engine.turns.sessions import Sessions

MESSAGES_SINCE_A_HANDOFF = 100

SILENCE = Answer(reply=TurnReply(status="completed", outputs=[]))
BLOCKED = Answer(reply=TurnReply(status="blocked", outputs=[]))


@dataclass
class _TurnState:
    inbound: Inbound
    conversation: Conversation
    session: Session
    turn: Turn
    now: str
    is_in_history: bool
    agent: Agent | None = None
    pending: list[Approval] = field(default_factory=list)
    """What rules hold back. No decision is carried out during a turn, since it joins the same queue."""


@dataclass(frozen=True)
class Pipeline:
    clock: Clock
    channels: Channels
    agents: Agents
    dispatcher: Dispatcher
    caller: AgentCaller
    conversations: Conversations
    sessions: Sessions
    approvals: Approvals
    ledger: Ledger

    async def reply(
        self, inbound: Inbound, conversation: Conversation, stored: Session | None, tried: Turn | None
    ) -> TurnReply:
        now = timestamp(self.clock())
        turn = tried or Turn(conversation_id=conversation.id, input_id=inbound.message.id, created_at=now)
        state = _TurnState(
            inbound,
            conversation,
            stored or self.sessions.new(conversation),
            turn,
            now,
            bool(tried and not inbound.burst),
        )
        waiting_since = state.session.waiting_since
        answer = await self._current_answer(state)

        async def settle(session: Session, along: list[Statement]) -> TurnReply:
            along += [] if answer is BLOCKED else self._recording(state) + await self._facts(state, answer, session)
            reply = session.opening(await self._outgoing(state, answer, session, along))
            if session.approval_id:  # Writing again replaces their draft, and does not cost them their place.
                session.waiting_since = session.waiting_since or waiting_since
            turn.reply = None if reply.error and reply.error.retryable else reply
            along += [self.ledger.save(turn), *inbound.fence()]
            along += [inbound.burst.ending()] if inbound.burst and not reply.error else []
            return reply

        return await self.sessions.change(conversation, settle, state.session)

    async def _current_answer(self, state: _TurnState) -> Answer:
        """A takeover cancels the runs that it finds. One that has yet to start is refused, and the turn looks again."""
        before = state.turn.run_id, state.is_in_history
        while True:
            try:
                return await self._answer(state)
            except SessionChanged:
                state.turn.run_id, state.is_in_history = before
                state.session = await self.sessions.of(state.conversation)

    async def _answer(self, state: _TurnState) -> Answer:
        inbound, turn, audience = state.inbound, state.turn, state.inbound.audience
        channel = await self.channels.get(audience.customer.id, audience.channel_id)
        if not (audience.end_user and channel.admits(audience.end_user, audience.customer.locale)):
            return BLOCKED
        state.pending = await self.approvals.find(audience.customer.id, state.session.rule_approval_ids)
        held = [(key, in_words([write])) for each in state.pending for key, write in each.effects]
        state.inbound = inbound = replace(inbound, awaiting_approval=held)
        if state.session.approval_id:
            await self.sessions.change(state.conversation, self.approvals.void)
            state.session = await self.sessions.of(state.conversation)
        if state.session.is_with_a_person(state.now):
            return SILENCE
        if inbound.fault:
            return await self.caller.give_up(turn.run_id, inbound)
        answer = await self._new_or_retried(state, channel)
        if inbound.notice and inbound.message.content and answer.reply.outputs:
            return answer.with_outputs(joined(render(inbound.notice, (), (), inbound.language), answer.reply.outputs))
        return answer

    async def _new_or_retried(self, state: _TurnState, channel: Channel) -> Answer:
        inbound, turn, audience = state.inbound, state.turn, state.inbound.audience
        if turn.run_id and turn.agent_id:
            state.agent = await self.agents.get(audience.customer.id, turn.agent_id)
            is_latest = all(each.input_id == turn.input_id for each in await self.ledger.last(state.conversation.id, 1))
            return await self.caller.rejoin(turn.run_id, turn.agent_id, inbound, is_latest=is_latest)

        asked = state.session.open_question(state.now)
        if inbound.burst and not channel.owner:
            return handing_off(NO_AGENT, audience.customer, inbound.language)
        if inbound.burst and not inbound.message.content:
            if asked and asked.question.question:
                return asking_again(inbound.notice, asked, inbound.language)
            return saying(inbound.notice, inbound.language)
        if asked and asked.offers_a_person:
            if _accepts(asked, inbound):
                return handing_off("unanswered", audience.customer, inbound.language)
            asked = None
        return await self._from_an_agent(state, channel, asked)

    async def _from_an_agent(self, state: _TurnState, channel: Channel, asked: Asked | None) -> Answer:
        inbound, session, starting = state.inbound, state.session, partial(self._starting, state)
        has_one_agent = channel.owner is not None and channel.owner.kind == "agent"
        reply = await self.caller.reply_to(asked, inbound, has_one_agent=has_one_agent) if asked else None
        routing = RoutingState(session.agent_id, asking_agent_id=reply.agent_id if reply else None)
        await self.dispatcher.route(state.turn, channel, inbound, routing)
        if not state.turn.agent_id:
            return unrouted(state.turn, inbound, session)
        state.agent = agent = await self.agents.get(channel.customer_id, state.turn.agent_id)
        if reply and reply.run and reply.agent_id == agent.id:
            resuming = partial(starting, paused=reply.run)
            return await self.caller.resume(reply.run, reply.text, agent, inbound, session, resuming)
        assert agent.published_config
        if inbound.burst and agent.published_config.external:  # What it does on being called is not known here.
            await self.ledger.commit(channel.customer_id, *inbound.fence(), inbound.burst.acting())
        answer = await self.caller.begin(agent, agent.published_config, inbound, session, starting)
        # A picture that the agent cannot read leaves its question open. A yes would no longer follow a confirmation.
        stays_open = reply and asked and asked.run_id and not reply.run and not asked.is_confirmation
        return answer.model_copy(update={"asked": asked}) if stays_open else answer

    async def _outgoing(self, state: _TurnState, answer: Answer, session: Session, along: list[Statement]) -> TurnReply:
        """A person may have taken over while the agent was thinking, and the agent must not talk over them."""
        turn, agent = state.turn, state.agent
        if answer is BLOCKED:
            return answer.reply
        session.rule_approval_ids = [each.id for each in state.pending]  # One may have expired or been withdrawn.
        if session.is_with_a_person(state.now):
            along += await self.approvals.ending(session.customer_id, answer, LAPSED)
            return await self._while_waiting(state, session, along)
        if turn.outcome:
            session.agent_id = turn.agent_id if turn.sticks else None
            session.has_missed = turn.outcome == "no_match"
        if answer.reply.error:
            return answer.reply
        if agent and answer.is_unanswered and session.unanswered:
            answer = offering_a_person(answer, agent.id, state.inbound.language)
        if answer.run_id and not (answer.reply.outputs or answer.writes):  # It leaves any newer question open.
            return answer.reply
        customer = state.inbound.audience.customer
        if agent:
            answer = await self.approvals.submit(customer, state.conversation, session, agent.id, answer, along)
        if agent and (answer.writes or (agent.mode == "assisted" and answer.is_a_draft)):
            return await self.approvals.request(state.conversation, session, agent.id, answer, along)
        answer = heeding_hours(answer, customer, now := self.clock())
        is_told = bool(session.person_request and session.person_request.closed_until > state.now)
        if answer.is_after_hours and is_told and NO_AGENT in handoff_reasons(answer):
            return await self._while_waiting(state, session, along)
        along += await self.sessions.record_reply(state.conversation, session, answer)
        if answer.is_after_hours and session.person_request:
            until = timestamp(opens) if (opens := customer.schedule.next_opening(now)) else EVER
            session.person_request = session.person_request.model_copy(update={"closed_until": until})
        return answer.reply

    async def _while_waiting(self, state: _TurnState, session: Session, along: list[Statement]) -> TurnReply:
        """Somebody who writes again before any person has answered is told so, once."""
        inbound, request = state.inbound, session.person_request
        if not (inbound.burst and request) or request.is_acknowledged or timestamp(inbound.arrived_at) < request.since:
            return SILENCE.reply
        session.person_request = request.model_copy(update={"is_acknowledged": True})
        latest = await self.conversations.last(state.conversation, MESSAGES_SINCE_A_HANDOFF)
        if any(said.author == "operator" and said.created_at >= request.since for said in latest):
            return SILENCE.reply
        answer = saying(say("still_waiting", inbound.language), inbound.language)
        along += await self.sessions.record_reply(state.conversation, session, answer)
        return answer.reply

    async def _facts(self, state: _TurnState, answer: Answer, before: Session) -> list[Statement]:
        facts, conversation = self.sessions.facts, state.conversation
        statements = await facts.active(conversation, reason_in_turn(answer, before, state.now))
        if answer.unanswered_question:
            statements += await facts.unanswered(conversation, state.turn.input_id, answer.unanswered_question)
        return statements

    def _starting(self, state: _TurnState, run_id: str, paused: Run | None = None) -> list[Statement]:
        """With the run, store that it is this turn's: a retry then goes on with it, and begins no other."""
        state.turn.run_id = run_id
        statements = [
            *self._recording(state),
            self.ledger.save(state.turn),
            self.ledger.guard(state.turn, state.session),
            *([state.inbound.burst.starting(paused)] if state.inbound.burst else []),
        ]
        state.is_in_history = True
        return statements

    def _recording(self, state: _TurnState) -> list[Statement]:
        """A line that an earlier start of the turn recorded now belongs to this run."""
        if state.is_in_history:
            return []
        lines, run_id = state.inbound.message.lines, state.turn.run_id
        new = [
            NewMessage("user", text_of(said.parts), False, run_id, id=said.id, parts=said.parts)
            for said in lines
            if not said.is_in_history
        ]
        moved = [self.conversations.set_run(said.id, run_id) for said in lines if said.id and said.is_in_history]
        return [*moved, *self.conversations.append(state.conversation, new)]


def _accepts(offer: Asked, inbound: Inbound) -> bool:
    text = chosen(inbound.text, offer.question.options) or inbound.text
    return inbound.may_confirm and verdict(text, [say("talk_to_a_person", inbound.language)]) == "yes"
