"""The model that a customer, an agent or a router names."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from atende_engine.core.types import Id
from atende_engine.models.hosted.providers import PROVIDERS
from atende_engine.models.profile import Effort

HostedProvider = Literal["anthropic", "openai", "google", "openrouter", "deepseek", "xai"]
ModelName = Annotated[str, Field(max_length=200, pattern=r"^[\w@~][\w@:+-]*([./][\w@:+-]+)*$")]
"""Gemini's goes into the path of a URL, so it holds nothing that would lead elsewhere."""


class ModelChoice(BaseModel):
    provider: Literal[HostedProvider, "local"]
    model: ModelName | None = None
    credential_id: Id | None = None
    effort: Effort | None = None

    @model_validator(mode="after")
    def _fits_its_provider(self) -> Self:
        if self.provider == "local" and (self.model or self.credential_id):
            raise ValueError("provider local takes neither model nor credential_id")
        if self.provider != "local" and not (self.model and self.credential_id):
            raise ValueError(f"provider {self.provider} needs both model and credential_id")
        checked_effort(self.provider, self.effort)
        return self


def checked_effort(provider: str, effort: str | None) -> Effort | None:
    """Raises `ValueError` for an effort that no model of the provider takes."""
    efforts: tuple[Effort, ...] = PROVIDERS[provider].efforts if provider in PROVIDERS else ("default",)
    if effort is not None and effort not in efforts:
        raise ValueError(f"the effort of provider {provider} is one of: {', '.join(efforts)}")
    return effort
