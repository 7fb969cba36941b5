"""What an action is."""

from pydantic import Field

from atende_engine.shapes import CamelModel


class Question(CamelModel):
    question: str
    context: str | None = None
    options: list[str] = Field(default_factory=list)


class ActionListing(CamelModel):
    name: str
    description: str
    parameters: dict[str, object]
    effect: str
    end_user: bool
    available: bool
    unavailable_reason: str | None
