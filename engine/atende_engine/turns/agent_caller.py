"""Having an agent deal with a message: through a run, or by calling it where it is hosted."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from atende_engine.actions.action import Question
from atende_engine.agents.agents import Agent, AgentConfig
from atende_engine.agents.external import ExternalAgents
from atende_engine.channels.jelou import ChoicesPart, TurnRequest
from atende_engine.channels.rendering import chosen
from atende_engine.conversations.conversations import Conversation
from atende_engine.core.language import Language, language_of, say
from atende_engine.core.types import Json
from atende_engine.models.asking import ModelReply, ask, clipped, prompt_text, quoted
from atende_engine.models.chat import ChatModel, ModelError
from atende_engine.models.hosted.retries import retries_until
from atende_engine.runs.consent import verdict
from atende_engine.runs.requests import ContinuationInput, RunRequest
from atende_engine.runs.run import LAPSED, Run
from atende_engine.runs.task import Task
from atende_engine.runs.worker import Attempt, Worker
from atende_engine.storage.database import Statement
from atende_engine.storage.leases import Fence, unfenced
from atende_engine.tenancy.audience import Audience
from atende_engine.turns.replies import Answer, Asked, answer_of, saying

SYSTEM = prompt_text(__package__, "pauses")

MAX_TEXT = 50_000

Along = Callable[[str], Sequence[Statement]]
"""What commits with a run's start, given its id."""


class Judgement(ModelReply):
    answers: bool


async def reply_to(run: Run, text: str, judge: ChatModel | None, until: float) -> str | None:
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

    request: TurnRequest
    audience: Audience
    conversation: Conversation | None
    cutoff: float
    arrived_at: datetime
    fence: Fence = unfenced

    @property
    def text(self) -> str:
        return clipped(self.request.text, MAX_TEXT)

    @property
    def language(self) -> Language:
        return language_of(self.request.conversation.locale or self.audience.customer.locale)

    @property
    def seconds_left(self) -> float:
        return self.cutoff - asyncio.get_running_loop().time()

    @property
    def attempt(self) -> Attempt:
        return Attempt(self.audience.customer, self.conversation, cutoff=self.cutoff, fence=self.fence)


@dataclass(frozen=True)
class UserReply:
    """A message that answers an agent's question."""

    agent_id: str
    run: Run | None = None
    text: str = ""


class AgentCaller:
    def __init__(self, worker: Worker, externals: ExternalAgents) -> None:
        self._worker = worker
        self._externals = externals

    async def reply_to(self, asked: Asked, inbound: Inbound, *, has_one_agent: bool) -> UserReply | None:
        """None if the message is about something else, or the run has moved on."""
        if not asked.run_id:
            return (
                UserReply(asked.agent_id) if not inbound.text or chosen(inbound.text, asked.question.options) else None
            )
        customer = inbound.audience.customer
        run = await self._worker.journal.load(customer.id, asked.run_id)
        if run.pause_id != asked.pause_id:
            return None
        if not inbound.text:
            return UserReply(asked.agent_id)
        model = self._worker.model_of(run, customer)
        # With no other agent to route it to, the run itself deals with a message that is about something else.
        judge = None if has_one_agent and model.profile.follows_a_new_subject else model
        text = await reply_to(run, inbound.text, judge, until=inbound.cutoff - inbound.seconds_left * 2 / 3)
        return UserReply(asked.agent_id, run, text) if text else None

    async def resume(
        self, run: Run, agent: Agent, text: str, inbound: Inbound, variables: Json, along: Along, *, may_confirm: bool
    ) -> Answer:
        """With the agent as it is now: a run can outlast a change to it."""
        assert agent.published_config
        config, run.is_supervised = agent.published_config, agent.mode == "assisted"
        run.take_answer(ContinuationInput(user_response=text[:MAX_TEXT]), inbound.arrived_at, may_confirm=may_confirm)
        if run.is_supervised and run.round.confirmation:  # Only an operator's yes counts now.
            run.round.confirmation.is_given, run.asked = False, []
        run.end_user, run.model_choice, run.allowed_actions = inbound.audience.end_user, config.model, config.actions
        profile = self._worker.model_of(run, inbound.audience.customer).profile
        if profile.follows_a_new_subject and _leaves_a_question(run.task):
            run.answer_the_rest(profile.rounds)
        run.task.agent_instructions = config.instructions
        run.task.variables |= variables | inbound.request.context.variables
        return await self._of(await self._worker.take_up(run, inbound.attempt, *along(run.id)), agent.id, inbound)

    async def rejoin(self, run_id: str, agent_id: str, inbound: Inbound, *, is_latest: bool) -> Answer:
        """A yes that is tried again after later messages does no more: they may have withdrawn or repeated it."""
        run = None if is_latest else await self._worker.journal.load(inbound.audience.customer.id, run_id)
        if run and run.round.confirmation and run.round.confirmation.is_given and run.status != "completed":
            if run.can_go_on:
                run = await self._worker.cancel(run.customer_id, run.id, LAPSED)
            return saying(run.untold_effects, run.language).model_copy(update={"run_id": run.id, "is_foreign": True})
        return await self._of(await self._worker.rejoin(run_id, inbound.attempt), agent_id, inbound)

    async def begin(
        self,
        agent: Agent,
        config: AgentConfig,
        inbound: Inbound,
        variables: Json,
        along: Along,
        *,
        supervised: bool,
        released_at: str = "",
    ) -> Answer:
        variables = variables | inbound.request.context.variables
        if config.external:
            return await self._call(agent, config, inbound, variables)
        if not inbound.text:
            return saying(say("text_only", inbound.language), inbound.language)
        fields = {
            "end_user": inbound.audience.end_user,
            "channel_id": inbound.audience.channel_id,
            "conversation_id": inbound.conversation.id if inbound.conversation else None,
            "task": Task(
                instructions=inbound.text,
                agent_instructions=config.instructions,
                variables=variables,
                released_at=released_at,
            ),
            "model_choice": config.model,
            "allowed_actions": config.actions,
            "is_supervised": supervised,
            "default_language": inbound.language,
            "max_continuations": RunRequest.model_fields["max_continuations"].default,
            "has_fixed_plan": False,
        }
        run = self._worker.journal.new(agent.customer_id, fields)
        return await self._of(await self._worker.start(run, inbound.attempt, *along(run.id)), agent.id, inbound)

    async def _call(self, agent: Agent, config: AgentConfig, inbound: Inbound, variables: Json) -> Answer:
        assert config.external
        reply = await self._externals.call(config.external, inbound.request, variables, inbound.seconds_left)
        choices = [choice for part in reply.outputs if isinstance(part, ChoicesPart) for choice in part.choices]
        options = [choice.label for choice in choices] + [choice.id for choice in choices]
        asked = Asked(agent_id=agent.id, question=Question(question="", options=options)) if options else None
        return Answer(reply=reply, asked=asked)

    async def _of(self, run: Run, agent_id: str, inbound: Inbound) -> Answer:
        return await answer_of(
            run,
            inbound.audience.customer,
            agent_id,
            is_single_task=inbound.request.interaction == "single_task",
            is_for_whatsapp=inbound.request.conversation.channel == "whatsapp",
        )


def _leaves_a_question(task: Task) -> bool:
    """Whether a no has just turned down the request in a message such as "Quanto é o banho? Marca pra amanhã"."""
    if not (task.exchanges and task.exchanges[-1].is_declined):
        return False
    said = task.own_messages[-2][0]
    return "?" in said and len([part for part in re.split(r"[.!?\n]", said) if len(part.split()) > 1]) > 1
