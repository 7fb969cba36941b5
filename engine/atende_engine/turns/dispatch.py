"""Which agent gets a message, and what is said when none does."""

from dataclasses import dataclass

from atende_engine.channels.channels import Channel
from atende_engine.channels.jelou import failure
from atende_engine.conversations.conversations import Conversations
from atende_engine.core.language import say
from atende_engine.models.chat import LASTING_FAULTS
from atende_engine.routing.decider import Decider
from atende_engine.routing.decision import RoutingState
from atende_engine.routing.routers import Routers
from atende_engine.turns.agent_caller import Inbound
from atende_engine.turns.ledger import Turn
from atende_engine.turns.replies import Answer, giving_up, handing_off, saying
from atende_engine.turns.session import Session

MESSAGES_FOR_THE_CLASSIFIER = 6


@dataclass(frozen=True)
class Dispatcher:
    routers: Routers
    decider: Decider
    conversations: Conversations

    async def route(self, turn: Turn, channel: Channel, inbound: Inbound, state: RoutingState) -> None:
        """Note in the turn where it goes."""
        if not channel.owner or channel.owner.kind == "agent":
            turn.agent_id = channel.owner.id if channel.owner else None
            return
        router, history = await self.routers.get(channel.customer_id, channel.owner.id), []
        asks_a_model = inbound.text and not state.asking_agent_id and router.config.classifier.provider != "local"
        if asks_a_model and inbound.conversation:
            history = await self.conversations.last(inbound.conversation, MESSAGES_FOR_THE_CLASSIFIER)
        decision = await self.decider.decide(
            router, inbound.text, history, state=state, active_only=True, seconds=inbound.seconds_left / 3
        )
        if not inbound.text and not decision.agent_id:  # Nothing was classified, so it is no miss.
            return
        for field in ("outcome", "agent_id", "intent_name", "confidence", "error_code", "sticks"):
            setattr(turn, field, getattr(decision, field))


def unrouted(turn: Turn, inbound: Inbound, session: Session) -> Answer:
    customer, language = inbound.audience.customer, inbound.language
    if not inbound.text:
        name = "what_do_you_need" if inbound.message.content else "text_only"
        return saying(inbound.notice or say(name, language), language)
    if turn.outcome != "no_match":
        cause = turn.error_code or "not_active"
        if cause in LASTING_FAULTS:
            return giving_up(cause, customer, language)
        code = "timeout" if cause == "model_timeout" else "provider_error"
        return Answer(reply=failure(code, f"the message could not be routed: {cause}", retryable=True))
    if session.has_missed:
        return handing_off("no_match", customer, language)
    return saying(say("what_do_you_need", language), language)
