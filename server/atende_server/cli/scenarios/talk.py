"""Saying a scenario's lines, on a channel or straight to the engine, and hearing what comes back."""

from dataclasses import dataclass, field
from uuid import uuid4

from atende_engine.channels.channels import Channel
from atende_engine.channels.jelou import HandoffRequested, TurnReply, TurnRequest
from atende_engine.channels.rendering import plain_text
from atende_engine.models.choice import ModelChoice
from atende_engine.runs.requests import ContinuationInput, GivenMessage, RunRequest
from atende_engine.runs.results import RunResult
from atende_engine.runs.task import Step
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.audience import EndUser
from atende_server.cli.scenarios.scenario import Scenario
from atende_server.cli.scenarios.stage import Copy

_KEY = "scenario"
_DEADLINE_MS = 120_000
_SLOW_ATTEMPTS = 10
"""The embedded model may still be downloading. A message that is sent again goes on with its run."""
_PLATFORMS = ("whatsapp", "facebook", "instagram", "web", "email", "sms")


@dataclass
class Reply:
    text: str
    run: RunResult | None = None
    steps: list[Step] = field(default_factory=list)
    """Those that this message led to."""
    agent: str | None = None
    model: ModelChoice | None = None
    """That agent's own."""
    handoff: bool = False
    approval: bool = False
    error_code: str | None = None
    error: str | None = None

    @property
    def asks(self) -> bool:
        return bool(self.run and self.run.interrupted and not self.approval)

    @property
    def asks_to_confirm(self) -> bool:
        question = self.run.interruption_payload if self.run and self.asks else None
        return bool(question and question.context == "confirmation")


class Talk:
    def __init__(self, business: Copy, scenario: Scenario, person: EndUser | None, *, is_slow: bool) -> None:
        self._engine, self._customer = business.engine, business.customer
        self._scenario, self._person = scenario, person
        self._attempts = _SLOW_ATTEMPTS if is_slow else 1
        self._last: Reply | None = None
        self._seen: set[tuple[str, int, str]] = set()

    async def say(self, text: str) -> Reply:
        self._last = reply = await (self._directly(text) if self._scenario.direct else self._on_the_channel(text))
        if run := reply.run:
            if run.error_code:
                reply.error_code, reply.error = run.error_code, run.error
            for step in run.steps:
                was_tried = step.status != "skipped" and (step.status != "pending" or step.summary)
                if was_tried and (key := (run.intent_id, step.step_number, step.status)) not in self._seen:
                    self._seen.add(key)
                    reply.steps.append(step)
        return reply

    async def _directly(self, text: str) -> Reply:
        if self._last and self._last.run and self._last.asks:
            answer = ContinuationInput(user_response=text)
            request = RunRequest(intent_id=self._last.run.intent_id, continuation_input=answer)
        else:
            history = [] if self._last else [GivenMessage(**dict(each)) for each in self._scenario.history]
            request = RunRequest(instructions=text, conversation_key=_KEY, messages=history, on_behalf_of=self._person)
        run = (await self._engine.runs.api.run(self._customer, request)).result
        return Reply(run.final_answer.message, run)

    async def _on_the_channel(self, text: str) -> Reply:
        engine, customer, id = self._engine, self._customer, uuid4().hex
        channels = (await engine.routing.channels.page(customer.id, Paging())).data
        channel = next(each for each in channels if self._scenario.channel in (None, each.name))
        answered = await self._take_turn(channel, id, text)
        reply = Reply(plain_text(answered.outputs))
        reply.handoff = any(isinstance(signal, HandoffRequested) for signal in answered.signals)
        if conversation := await engine.talk.conversations.find(customer.id, channel.id, _KEY):
            detail = await engine.talk.operator.read(customer.id, conversation.id, Paging())
            reply.handoff |= detail.status != "with_agent"
            reply.approval = bool(detail.approval_ids)
            if turn := next((turn for turn in detail.turns if turn.input_id == id), None):
                reply.error_code = turn.error_code
                reply.error = turn.error_code and "the router's classifier failed"
                if turn.run_id:
                    reply.run = (await engine.runs.api.get(customer.id, turn.run_id)).result
                if turn.agent_id:
                    config = (await engine.routing.agents.get(customer.id, turn.agent_id)).config
                    reply.agent, reply.model = config.name, config.model
        if answered.error:
            reply.error_code, reply.error = answered.error.code, answered.error.message
        return reply

    async def _take_turn(self, channel: Channel, id: str, text: str) -> TurnReply:
        kind = channel.kind.lower()
        request = TurnRequest.model_validate(
            {
                "turnId": f"trn_{id}",
                "inputId": id,
                "conversation": {"key": _KEY, "channel": kind if kind in _PLATFORMS else "other"},
                "user": dict(self._person or {}),
                "input": {"parts": [{"type": "text", "text": text}]},
                "deadlineMs": _DEADLINE_MS,
                "trace": {"executionId": id},
                "interaction": "multi_turn",
            }
        )
        for _ in range(self._attempts):
            reply = await self._engine.talk.turns.take(self._customer, channel.id, request)
            if reply.status != "timed_out":
                break
        return reply
