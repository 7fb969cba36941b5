"""Having an agent answer a message: through a run, or by calling it where it is hosted."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from atende_engine.actions.action import Question
from atende_engine.actions.task import Task
from atende_engine.conversations.conversations import Conversation
from atende_engine.language import Language, language_of, say
from atende_engine.models.asking import clipped
from atende_engine.routing.agents import Agent, AgentConfig
from atende_engine.runs.metering import MeteredModel
from atende_engine.runs.requests import ContinuationInput, RunRequest
from atende_engine.runs.run import Run
from atende_engine.runs.worker import Stretch, Worker
from atende_engine.shapes import Json
from atende_engine.storage.database import Statement
from atende_engine.storage.leases import Fence, unfenced
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.model_pool import ModelPool
from atende_engine.turns.answers import Answer, Asked, answer_of, saying
from atende_engine.turns.contract import ChoicesPart, TurnRequest
from atende_engine.turns.external import ExternalAgents
from atende_engine.turns.pauses import reply_to
from atende_engine.turns.rendering import chosen

MAX_TEXT = 50_000

Along = Callable[[str], Sequence[Statement]]
"""What commits with a run's start, given its id."""


@dataclass(frozen=True)
class Inbound:
    """A message in hand."""

    request: TurnRequest
    audience: Audience
    conversation: Conversation | None
    cutoff: float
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
    def stretch(self) -> Stretch:
        return Stretch(self.audience.customer, self.conversation, cutoff=self.cutoff, fence=self.fence)


@dataclass(frozen=True)
class Reply:
    """A message that answers an agent's question."""

    agent_id: str
    run: Run | None = None
    text: str = ""


class Answering:
    def __init__(self, worker: Worker, models: ModelPool, externals: ExternalAgents) -> None:
        self._worker = worker
        self._models = models
        self._externals = externals

    async def reply_to(self, asked: Asked, inbound: Inbound) -> Reply | None:
        """None if the message is about something else, or the run has moved on."""
        if not asked.run_id:
            return Reply(asked.agent_id) if not inbound.text or chosen(inbound.text, asked.question.options) else None
        customer = inbound.audience.customer
        run = await self._worker.journal.load(customer.id, asked.run_id)
        if run.pause_id != asked.pause_id:
            return None
        if not inbound.text:
            return Reply(asked.agent_id)
        model = MeteredModel(self._models.get(customer, run.model_choice or customer.model), run.metrics)
        text = await reply_to(run, inbound.text, model, until=inbound.cutoff - inbound.seconds_left * 2 / 3)
        return Reply(asked.agent_id, run, text) if text else None

    async def resume(self, run: Run, reply: Reply, inbound: Inbound, along: Along) -> Answer:
        assert run.question
        run.take_answer(ContinuationInput(user_response=reply.text[:MAX_TEXT]), run.question)
        if run.is_supervised:  # It may have become so since it asked. Only an operator's yes counts now.
            run.confirmation = None
        run.end_user = inbound.audience.end_user
        return self._of(await self._worker.take_up(run, inbound.stretch, *along(run.id)), reply.agent_id, inbound)

    async def rejoin(self, run_id: str, agent_id: str, inbound: Inbound) -> Answer:
        return self._of(await self._worker.rejoin(run_id, inbound.stretch), agent_id, inbound)

    async def begin(
        self, agent: Agent, config: AgentConfig, inbound: Inbound, variables: Json, along: Along, *, supervised: bool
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
            "task": Task(instructions=inbound.text, agent_instructions=config.instructions, variables=variables),
            "model_choice": config.model,
            "allowed_actions": config.actions,
            "is_supervised": supervised,
            "default_language": inbound.language,
            "max_continuations": RunRequest.model_fields["max_continuations"].default,
            "has_fixed_plan": False,
            "needs_plan": True,
        }
        run = self._worker.journal.new(agent.customer_id, fields)
        return self._of(await self._worker.start(run, inbound.stretch, *along(run.id)), agent.id, inbound)

    async def _call(self, agent: Agent, config: AgentConfig, inbound: Inbound, variables: Json) -> Answer:
        assert config.external
        reply = await self._externals.call(config.external, inbound.request, variables, inbound.seconds_left)
        choices = [choice for part in reply.outputs if isinstance(part, ChoicesPart) for choice in part.choices]
        options = [choice.label for choice in choices] + [choice.id for choice in choices]
        asked = Asked(agent_id=agent.id, question=Question(question="", options=options)) if options else None
        return Answer(reply=reply, asked=asked)

    def _of(self, run: Run, agent_id: str, inbound: Inbound) -> Answer:
        return answer_of(run, agent_id, is_single_task=inbound.request.interaction == "single_task")
