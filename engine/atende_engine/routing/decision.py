"""The decision table: who answers, given a conversation and what the classifier said."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from atende_engine.routing.config import RouterConfig

Outcome = Literal["classified", "sticky", "reclassified", "fallback", "session", "no_match", "classifier_failed"]


@dataclass(frozen=True)
class Verdict:
    """A classifier's answer. The name is a member's intent or `none`, so no other text of a model's gets out."""

    intent_name: str | None = None
    confidence: float | None = None
    error_code: str | None = None


class RoutingState(NamedTuple):
    """Where a conversation stands before a message."""

    agent_id: str | None = None
    """The agent that it sticks to."""
    intent_name: str | None = None
    """Names that member, where `agent_id` does not."""
    asking_agent_id: str | None = None
    """The agent that waits for the answer to its question."""


class Route(NamedTuple):
    outcome: Outcome
    agent_id: str | None
    sticks: bool = False
    """Whether the next message starts from this agent."""


def route(config: RouterConfig, eligible: Collection[str], state: RoutingState, verdict: Verdict) -> Route:
    """`eligible` holds the members' agents that may answer."""
    agents = {member.intent_name: member.agent_id for member in config.members if member.agent_id in eligible}
    held = state.agent_id or agents.get(state.intent_name or "")
    current = held if config.sticky and held in eligible else None
    chosen, confidence = agents.get(verdict.intent_name or ""), verdict.confidence or 0
    fallback = config.fallback_agent_id if config.fallback_agent_id in eligible else None

    if state.asking_agent_id in eligible:
        return Route("session", state.asking_agent_id, sticks=state.asking_agent_id == current)
    if current:
        if chosen and chosen != current and confidence >= config.sure_confidence:
            return Route("reclassified", chosen, sticks=True)
        return Route("sticky", current, sticks=True)
    if verdict.error_code:
        return Route("classifier_failed", fallback)
    if chosen and confidence >= config.min_confidence:
        return Route("classified", chosen, sticks=config.sticky)
    return Route("fallback" if fallback else "no_match", fallback)
