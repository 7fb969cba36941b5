"""What an action can reach: the run so far, and the business's data narrowed to the run's audience."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from atende_engine.knowledge.search import Chunk, SearchIndex
from atende_engine.language import Language, language_of
from atende_engine.models.asking import quoted
from atende_engine.models.chat import ChatModel
from atende_engine.shapes import CamelModel, Json
from atende_engine.tenancy.audience import Audience

StepStatus = Literal["pending", "completed", "failed", "skipped", "interrupted", "unknown"]


class Step(CamelModel):
    step_number: int
    action: str
    status: StepStatus = "pending"
    params: Json
    result: Json | None = None
    error: str | None = None
    duration_ms: int = 0


class Exchange(BaseModel):
    question: str
    answer: str
    guidance: str | None = None


class Task(BaseModel):
    """What the asker wants, as far as they have said."""

    instructions: str | None
    exchanges: list[Exchange] = []
    language: Language | None = None
    """Known once a model has read the instructions."""

    def for_prompt(self) -> str:
        lines = [f"Request: {quoted(self.instructions or 'Say what was found or done.')}"]
        for exchange in self.exchanges:
            lines += [f"You asked: {quoted(exchange.question)}", f"They replied: {quoted(exchange.answer)}"]
            if exchange.guidance:
                lines.append(f"Further instructions: {quoted(exchange.guidance)}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Services:
    """The installation's parts, for every customer. Actions reach them only through a `RunContext`."""

    index: SearchIndex


@dataclass(frozen=True)
class RunContext:
    _services: Services
    audience: Audience
    task: Task
    finished: Sequence[Step]
    model: ChatModel

    @property
    def language(self) -> Language:
        return self.task.language or language_of(self.audience.customer.locale)

    async def search(self, query: str, limit: int) -> list[Chunk]:
        return await self._services.index.search(self.audience, query, limit)
