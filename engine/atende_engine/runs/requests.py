"""What a caller asks of the engine."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from atende_engine.conversations.conversations import Role
from atende_engine.core.types import CamelModel, Key, NotBlank
from atende_engine.planning.plans import MAX_STEPS, PlannedStep
from atende_engine.tenancy.audience import EndUser

MAX_CONTINUATIONS = 4

Text = Annotated[str, Field(max_length=50_000), NotBlank]


class Plan(CamelModel):
    steps: list[PlannedStep] = Field(min_length=1, max_length=MAX_STEPS)


class ContinuationInput(CamelModel):
    user_response: Text
    additional_instructions: str | None = Field(default=None, max_length=50_000)
    pause_id: Key | None = None


class GivenMessage(CamelModel):
    role: Role
    text: Text


class RunRequest(CamelModel):
    instructions: Text | None = None
    intent_id: Key | None = None
    continuation_input: ContinuationInput | None = None
    request_key: Key | None = None
    on_behalf_of: EndUser | None = None
    conversation_key: Key | None = None
    messages: list[GivenMessage] = Field(default_factory=list, max_length=1000)
    plan: Plan | None = None
    max_continuations: int = Field(default=MAX_CONTINUATIONS, ge=0, le=10)

    @model_validator(mode="after")
    def _starts_or_resumes(self) -> Self:
        if self.intent_id:
            if self.plan:
                raise ValueError("plan: a run keeps the plan it began with; leave out plan or intentId")
            if self.messages and not self.continuation_input:
                raise ValueError("messages: they go with a new run or an answer, not with intentId alone")
        elif self.continuation_input:
            raise ValueError("intentId: required with continuationInput")
        elif not (self.instructions or self.plan):
            raise ValueError("instructions: required, unless there is a plan or an intentId")
        elif self.messages and not self.conversation_key:
            raise ValueError("conversationKey: required with messages")
        return self
