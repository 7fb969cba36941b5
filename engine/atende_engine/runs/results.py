"""What the engine tells a caller about a run."""

from typing import Literal

from pydantic import Field

from atende_engine.actions.action import Question
from atende_engine.core.types import CamelModel, Changing, Json
from atende_engine.models.chat import Usage
from atende_engine.runs.task import Step
from atende_engine.storage.tables import Resource
from atende_engine.tenancy.audience import EndUser

RunStatus = Literal["running", "completed", "interrupted", "failed"]
EventType = Literal[
    "plan_created",
    "step_started",
    "step_completed",
    "step_failed",
    "execution_completed",
    "execution_interrupted",
    "execution_failed",
]


class FinalAnswer(CamelModel):
    message: str
    execution_status: RunStatus
    interruption_payload: Question | None = None
    blocks: list[Json] = Field(default_factory=list)


class Feasibility(CamelModel):
    feasible: bool = True
    issues: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    recommendations: list[str] = Field(default_factory=list)


class RunTokens(Changing, CamelModel):
    prompt: int = 0
    completion: int = 0


class RunMetrics(Changing, CamelModel):
    total_duration_ms: int = 0
    total_llm_calls: int = 0
    total_tokens_used: RunTokens = Field(default_factory=RunTokens)
    total_cost_in_dollars: float | None = 0.0
    """None once any call's price is unknown."""
    step_durations: dict[str, int] = Field(default_factory=dict)

    def add_call(self, usage: Usage) -> None:
        self.total_llm_calls += 1
        self.add_usage(usage)

    def add_usage(self, usage: Usage) -> None:
        self.total_tokens_used.prompt += usage.input_tokens
        self.total_tokens_used.completion += usage.output_tokens
        so_far, cost = self.total_cost_in_dollars, usage.cost_usd
        self.total_cost_in_dollars = None if so_far is None or cost is None else so_far + cost


class AuditEntry(CamelModel):
    at: str
    type: str
    detail: str
    step_number: int | None = None


class RunResult(CamelModel):
    success: bool
    interrupted: bool
    intent_id: str
    steps: list[Step]
    final_answer: FinalAnswer
    interruption_payload: Question | None
    pause_id: str | None
    continuation_depth: int
    feasibility_analysis: Feasibility
    metrics: RunMetrics
    audit_log: list[AuditEntry]
    audit_insight: str | None
    error: str | None
    error_code: str | None


class Event(CamelModel):
    type: EventType
    intent_id: str
    at: str
    step_number: int | None = None
    action: str | None = None
    round: int = 1
    steps: tuple[Step, ...] = ()
    """In a stream, with `plan_created`: the steps that were planned."""
    step: Step | None = None
    """In a stream, with `step_*`."""
    result: RunResult | None = None
    """With the stream's last event."""


class RunReply(CamelModel):
    result: RunResult
    events: list[Event]
    """What happened during this call."""


class RunSummary(Resource):
    status: RunStatus
    instructions: str | None
    on_behalf_of: EndUser | None
    conversation_id: str | None
    agent_id: str | None
    agent_version: int | None
    error_code: str | None
    metrics: RunMetrics
    result: RunResult | None = None
    """Only when one run is read."""
