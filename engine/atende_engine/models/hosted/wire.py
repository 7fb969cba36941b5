"""What the three SDK adapters have in common."""

from typing import Literal, Protocol

from pydantic import BaseModel, Field, NonNegativeInt

from atende_engine.models.chat import Prompt

SDK_KEY = "set-by-the-http-client"
"""An SDK that is given no key looks for one in the environment. The real key is added as the request leaves."""

Finish = Literal["done", "cut_off", "refused", "malformed"]


class Tokens(BaseModel):
    input: NonNegativeInt
    """Includes the cache's reads and writes."""
    output: NonNegativeInt
    """Includes reasoning."""
    cache_read: NonNegativeInt = 0
    cache_write: NonNegativeInt = 0
    searches: NonNegativeInt = 0
    billed_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The cost, when the provider reports it."""


class Reply(BaseModel):
    """Validated, because the SDKs pass on whatever types the wire held."""

    text: str
    finish: Finish
    tokens: Tokens | None


class Wire(Protocol):
    async def send(self, prompt: Prompt) -> Reply:
        """One attempt. It may raise anything; `faults.py` names the cause."""
