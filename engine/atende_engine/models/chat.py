"""What the engine asks of a language model."""

from base64 import b64encode
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from atende_engine.core.errors import Unavailable
from atende_engine.core.types import Json
from atende_engine.models.profile import ModelProfile

LASTING_FAULTS = {"model_auth", "model_refused", "credential_unavailable", "budget_exceeded"}
"""The codes of the faults that trying again does not mend."""

PICTURE_TYPES = ("image/jpeg", "image/png", "image/webp")
"""Those that all three wires take."""
MAX_PICTURE_BYTES = 7_000_000
"""In base64, it is within Anthropic's 10 MB a picture."""
MAX_PICTURES_BYTES = 14_000_000
"""Of one prompt. In base64, it is within Gemini's 20 MB a request."""


@dataclass(frozen=True)
class Picture:
    media_type: str
    content: bytes = field(repr=False)

    @property
    def base64(self) -> str:
        return b64encode(self.content).decode()


@dataclass(frozen=True)
class Prompt:
    system: str
    """The fixed part, which providers and the embedded model cache. Nothing of a run goes here."""
    user: str
    schema: Json
    """The JSON Schema of the reply. For a hosted model it is small, closed and has every property required."""
    max_tokens: int = 1024
    """Room for the reply itself; an adapter adds room for reasoning."""
    pictures: tuple[Picture, ...] = ()
    """They go before `user`."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    """Includes cached tokens."""
    output_tokens: int
    """Includes reasoning."""
    cost_usd: float | None
    """None when the price is unknown."""


UNREPORTED = Usage(0, 0, None)

Spend = Callable[[Usage], None]
Meter = Callable[[], AbstractAsyncContextManager[Spend]]
"""Admits one model call or refuses it. The block reports what a reply used; a meter counts a failure itself."""


@dataclass(frozen=True)
class Completion:
    text: str
    usage: Usage | None
    """None when the provider reported none."""


class ModelError(Unavailable):
    """A model gave no usable reply. The message names the cause, and never holds a key or a prompt.

    Codes: `model_unavailable`, `model_timeout`, `model_rate_limited`, `model_auth`, `model_refused`, `model_bad_reply`.
    """

    code = "model_unavailable"

    def __init__(
        self, message: str, *, code: str | None = None, usage: Usage | None = None, is_lasting: bool = False
    ) -> None:
        super().__init__(message, code=code)
        self.is_lasting = is_lasting or self.code in LASTING_FAULTS
        self.usage = usage
        """What the failed call still cost, such as a reply that was cut off."""
        self.provider_said = ""
        """With the key masked. It may quote the prompt, so it is for no caller and no log."""


class ChatModel(Protocol):
    @property
    def name(self) -> str:
        """`provider:model`."""

    @property
    def profile(self) -> ModelProfile: ...

    async def complete(self, prompt: Prompt) -> Completion:
        """One reply, within the model's timeout and after its retries, or `ModelError`."""


class MeteredModel:
    def __init__(self, model: ChatModel, meter: Meter) -> None:
        self.name = model.name
        self.profile = model.profile
        self._model = model
        self._meter = meter

    async def complete(self, prompt: Prompt) -> Completion:
        async with self._meter() as spend:
            completion = await self._model.complete(prompt)
            spend(completion.usage or UNREPORTED)
        return completion
