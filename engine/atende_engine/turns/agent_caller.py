"""Having an agent deal with a message: through a run, or by calling it where it is hosted."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from atende_engine.actions.action import Question
from atende_engine.agents.agents import Agent, AgentConfig
from atende_engine.agents.external import ExternalAgents
from atende_engine.channels.jelou import ChoicesPart
from atende_engine.channels.rendering import chosen
from atende_engine.conversations.conversations import Conversation
from atende_engine.core.errors import NotFound
from atende_engine.core.language import Language, language_of, say
from atende_engine.core.types import Json
from atende_engine.models.asking import ModelReply, ask, clipped, prompt_text, quoted
from atende_engine.models.chat import ChatModel, ModelError
from atende_engine.models.hosted.retries import retries_until
from atende_engine.outbound.followups import Followups
from atende_engine.runs.consent import verdict
from atende_engine.runs.run import LAPSED, Failure, Run
from atende_engine.runs.runs import AgentTerms, Runs
from atende_engine.runs.task import Waiting
from atende_engine.runs.worker import Attempt
from atende_engine.storage.database import Statement
from atende_engine.storage.leases import Fence, unfenced
from atende_engine.tenancy.audience import Audience
from atende_engine.turns.burst import Burst
from atende_engine.turns.incoming import MAX_TEXT, Incoming
from atende_engine.turns.replies import Answer, Asked, answer_of, giving_up, saying
from atende_engine.turns.session import Session

SYSTEM = prompt_text(__package__, "agent_caller")

Along = Callable[[str], Sequence[Statement]]
"""What commits with a run's start, given its id."""


class Judgement(ModelReply):
    answers: bool


async def _as_a_reply(run: Run, text: str, judge: ChatModel | None, until: float) -> str | None:
    """What the paused run is told, or None if the message is about something else."""
    if not run.question:
        return None
    if option := chosen(text, run.question.options):
        return option
    if not judge or (run.round.confirmation and verdict(text, run.round.confirmation.summaries) != "other"):
        return text
    # With no judgement it counts as an answer: the run then plans anew, and sees what the message really says.
    with suppress(ModelError, TimeoutError), retries_until(until):
        async with asyncio.timeout_at(until):
            exchange = f"Question: {quoted(run.question.question)}\nMessage: {quoted(clipped(text, 1000))}"
            return text if (await ask(judge, Judgement, SYSTEM, exchange, max_tokens=20)).answers else None
    return text


@dataclass(frozen=True)
class Inbound:
    """A message in hand."""

    message: Incoming
    audience: Audience
    conversation: Conversation | None
    cutoff: float
    arrived_at: datetime
    fence: Fence = unfenced
    awaiting_approval: Sequence[tuple[str, str]] = ()
    """The fingerprint and the summary of each of the conversation's effects that a rule holds back."""
    burst: Burst | None = None
    """Its rows, if it came through a connector."""
    may_confirm: bool = True
    fault: str = ""
    """Why it is given up, once its retries have run out."""

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def notice(self) -> str:
        return " ".join(say(name, self.language) for name in self.message.notices)

    @property
    def language(self) -> Language:
        return language_of(self.message.locale or self.audience.customer.locale)

    @property
    def seconds_left(self) -> float:
        return self.cutoff - asyncio.get_running_loop().time()

    @property
    def attempt(self) -> Attempt:
        acting = [self.burst.acting()] if self.burst else []
        return Attempt(self.audience.customer, self.conversation, None, self.cutoff, self.fence, acting)


@dataclass(frozen=True)
class UserReply:
    """A message that answers an agent's question."""

    agent_id: str
    run: Run | None = None
    text: str = ""


class AgentCaller:
    def __init__(self, runs: Runs, externals: ExternalAgents, followups: Followups) -> None:
        self._followups = followups
        self._runs = runs
        self._externals = externals

    async def reply_to(self, asked: Asked, inbound: Inbound, *, has_one_agent: bool) -> UserReply | None:
        """None if the message is about something else, or the run has moved on."""
        if not asked.run_id:
            return (
                UserReply(asked.agent_id) if not inbound.text or chosen(inbound.text, asked.question.options) else None
            )
        customer = inbound.audience.customer
        run = await self._runs.load(customer.id, asked.run_id)
        if run.pause_id != asked.pause_id:
            return None
        if not inbound.text:
            return UserReply(asked.agent_id, run if self._can_use(run, inbound) else None, inbound.message.content)
        model = self._runs.model_of(run, customer)
        # With no other agent to route it to, the run itself deals with a message that is about something else.
        judge = None if has_one_agent and model.profile.follows_a_new_subject else model
        text = await _as_a_reply(run, inbound.text, judge, until=inbound.cutoff - inbound.seconds_left * 2 / 3)
        return UserReply(asked.agent_id, run, text) if text else None

    async def resume(
        self, run: Run, text: str, agent: Agent, inbound: Inbound, session: Session, along: Along
    ) -> Answer:
        assert agent.published_config
        terms = _terms(agent, agent.published_config, inbound, session)
        may_confirm = bool(run.round.confirmation) and await self._was_asked_last(session, inbound)
        run = await self._runs.reply(
            run,
            text[:MAX_TEXT],
            inbound.audience,
            terms,
            inbound.attempt,
            *along(run.id),
            at=inbound.arrived_at,
            may_confirm=may_confirm,
        )
        return await self._of(run, agent.id, inbound)

    async def _was_asked_last(self, session: Session, inbound: Inbound) -> bool:
        """Whether the question had gone out when this message came, and nothing else has gone out since."""
        if (
            not inbound.may_confirm
            or len(session.outbox) != session.late_parts
            or inbound.arrived_at < session.asked_at
        ):
            return False
        return not await self._followups.has_fired_since(session.id, session.asked_at)

    async def rejoin(self, run_id: str, agent_id: str, inbound: Inbound, *, is_latest: bool) -> Answer:
        """A yes that is tried again after later messages does no more: they may have withdrawn or repeated it."""
        run = None if is_latest else await self._runs.load(inbound.audience.customer.id, run_id)
        if run and run.round.confirmation and run.round.confirmation.is_given and run.status != "completed":
            if run.can_go_on:
                run = await self._runs.cancel(run.customer_id, run.id, LAPSED)
            return saying(run.untold_effects, run.language).model_copy(update={"run_id": run.id, "is_foreign": True})
        return await self._of(await self._runs.rejoin(run_id, inbound.attempt), agent_id, inbound)

    async def give_up(self, run_id: str | None, inbound: Inbound) -> Answer:
        """Ends the turn's run, and tells of what it did or may have done."""
        customer, reason, done = inbound.audience.customer, inbound.fault, ""
        with suppress(NotFound):
            if run_id:
                run = await self._runs.cancel(customer.id, run_id, Failure(code="cancelled", message=reason))
                is_unknown = any(step.status == "unknown" for step in run.pending)
                reason, done = "effect_unknown" if is_unknown else reason, run.untold_effects
        answer = giving_up(reason, customer, inbound.language, done)
        return answer.model_copy(update={"run_id": run_id, "is_foreign": bool(done)})

    async def begin(
        self, agent: Agent, config: AgentConfig, inbound: Inbound, session: Session | None, along: Along
    ) -> Answer:
        """With no session it is a preview, which stops before any effect."""
        terms = _terms(agent, config, inbound, session)
        if config.external:
            return await self._call(agent, config, inbound, terms.variables)
        run = self._runs.new(
            inbound.audience,
            inbound.conversation,
            inbound.message.content,
            language=inbound.language,
            agent=terms,
            released_at=session.released_at if session else "",
        )
        if not self._can_use(run, inbound):
            return saying(inbound.notice or say("text_only", inbound.language), inbound.language)
        return await self._of(await self._runs.start(run, inbound.attempt, *along(run.id)), agent.id, inbound)

    def _can_use(self, run: Run, inbound: Inbound) -> bool:
        """Whether the message holds anything for the run's model."""
        if inbound.text or not inbound.message.content:
            return bool(inbound.text)
        return self._runs.model_of(run, inbound.audience.customer).profile.takes_files_alone

    async def _call(self, agent: Agent, config: AgentConfig, inbound: Inbound, variables: Json) -> Answer:
        assert config.external
        reply = await self._externals.call(config.external, inbound.message.request, variables, inbound.seconds_left)
        choices = [choice for part in reply.outputs if isinstance(part, ChoicesPart) for choice in part.choices]
        options = [choice.label for choice in choices] + [choice.id for choice in choices]
        asked = Asked(agent_id=agent.id, question=Question(question="", options=options)) if options else None
        return Answer(reply=reply, asked=asked, language=inbound.language)

    async def _of(self, run: Run, agent_id: str, inbound: Inbound) -> Answer:
        return await answer_of(
            run,
            inbound.audience.customer,
            agent_id,
            is_single_task=inbound.message.is_single_task,
            is_for_whatsapp=inbound.message.is_for_whatsapp,
        )


def _terms(agent: Agent, config: AgentConfig, inbound: Inbound, session: Session | None) -> AgentTerms:
    variables = (session.variables if session else {}) | inbound.message.variables
    request = session.person_request if session else None
    waiting = Waiting(person_since=request.since if request else "", approvals=dict(inbound.awaiting_approval))
    version, supervised = agent.published_version if session else None, not session or agent.mode == "assisted"
    return AgentTerms(
        agent.id, version, config.instructions, variables, config.model, config.actions, supervised, waiting
    )
