"""Routes one message: asks the router's classifiers, and applies the decision table."""

import asyncio
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from atende_engine.agents.agents import Agents
from atende_engine.conversations.conversations import Message
from atende_engine.core.errors import Invalid
from atende_engine.models.asking import clipped, prompt_text, quoted, read_reply
from atende_engine.models.chat import ChatModel, ModelError, Prompt, Usage
from atende_engine.models.hosted.retries import retries_until
from atende_engine.routing.config import NO_INTENT, RouterConfig, folded
from atende_engine.routing.decision import Outcome, RoutingState, Verdict, route
from atende_engine.routing.local.classifier import Intent
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.routing.routers import Router, is_published_for
from atende_engine.tenancy.customers import Customers
from atende_engine.tenancy.model_pool import ModelPool

EARLIER_MESSAGES = 6

_EARLIER_CHARACTERS = 500
_SYSTEM = prompt_text(__package__, "decider")

_FREE = Usage(0, 0, 0.0)
_TIMED_OUT = Verdict(error_code="model_timeout")

Source = Literal["local", "model"]


class _Classification(BaseModel):
    intent: str
    confidence: float = Field(ge=0, le=1, strict=True)


async def ask_model(
    model: ChatModel, router: Router, text: str, earlier: Sequence[Message]
) -> tuple[Verdict, Usage | None]:
    intents = router.config.intents
    try:
        completion = await model.complete(_prompt(intents, text, earlier))
    except ModelError as error:
        # With tokens spent, the model did answer, though with nothing or with half a reply.
        is_unreadable = error.code == "model_bad_reply" and error.usage
        return Verdict(error_code=None if is_unreadable else error.code), error.usage
    try:
        answer = read_reply(completion.text, _Classification)
    except Invalid:
        return Verdict(), completion.usage
    names = {folded(intent.name): intent.name for intent in intents} | {NO_INTENT: NO_INTENT}
    return Verdict(names.get(folded(answer.intent)), answer.confidence), completion.usage


def _prompt(intents: Sequence[Intent], text: str, earlier: Sequence[Message]) -> Prompt:
    said = [{"role": one.role, "text": clipped(one.text, _EARLIER_CHARACTERS)} for one in earlier[-EARLIER_MESSAGES:]]
    schema = {
        "type": "object",
        "properties": {
            "intent": {"type": "string", "enum": [*(intent.name for intent in intents), NO_INTENT]},
            "confidence": {"type": "number"},
        },
        "required": ["intent", "confidence"],
        "additionalProperties": False,
    }
    user = quoted({"intents": [intent._asdict() for intent in intents], "earlier": said, "message": text})
    return Prompt(_SYSTEM, user, schema, max_tokens=256)


class Decision(NamedTuple):
    outcome: Outcome
    agent_id: str | None
    sticks: bool
    intent_name: str | None
    confidence: float | None
    error_code: str | None
    decided_by: Source | None
    """None when no classifier was asked."""
    usage: Usage | None
    """None when the provider reported none."""


class Decider:
    def __init__(self, agents: Agents, customers: Customers, models: ModelPool, local: LocalClassifiers) -> None:
        self._agents = agents
        self._customers = customers
        self._models = models
        self._local = local

    async def decide(
        self,
        router: Router,
        text: str,
        earlier: Sequence[Message] = (),
        *,
        state: RoutingState,
        active_only: bool,
        seconds: float,
    ) -> Decision:
        """Costs no query. A classifier that fails, or takes more than `seconds`, gives a decision all the same."""
        config = router.config
        agents = [await self._agents.get(router.customer_id, member.agent_id) for member in config.members]
        active = [agent for agent in agents if agent.active and is_published_for(agent, config.channel_account_id)]
        eligible = {agent.id for agent in (active if active_only else agents)}
        verdict, source, usage = (
            (Verdict(), None, _FREE)
            if not text or state.asking_agent_id in eligible
            else await self._classify(router, text, earlier, seconds)
        )
        found = route(config, eligible, state, verdict)
        return Decision(*found, verdict.intent_name, verdict.confidence, verdict.error_code, source, usage)

    async def ask_local(self, config: RouterConfig, text: str, seconds: float) -> Verdict:
        try:
            async with asyncio.timeout(seconds):
                return Verdict(*await self._local.classify(config.intents, text))
        except TimeoutError:
            return _TIMED_OUT
        except ModelError as error:
            return Verdict(error_code=error.code)

    async def _classify(
        self, router: Router, text: str, earlier: Sequence[Message], seconds: float
    ) -> tuple[Verdict, Source, Usage | None]:
        config = router.config
        if config.classifier.provider == "local":
            return await self.ask_local(config, text, seconds), "local", _FREE
        try:
            async with asyncio.timeout(seconds) as limit:
                if config.local_first:
                    # Half the time, so that a classifier still in training leaves the model the rest.
                    local = await self.ask_local(config, text, seconds / 2)
                    if (local.confidence or 0) >= config.sure_confidence:
                        return local, "local", _FREE
                model = self._models.get(await self._customers.get(router.customer_id), config.classifier)
                with retries_until(limit.when() or 0):
                    verdict, usage = await ask_model(model, router, text, earlier)
        except TimeoutError:
            return _TIMED_OUT, "model", None
        return verdict, "model", usage
