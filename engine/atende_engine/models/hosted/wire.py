"""What the three SDK adapters have in common: a reply, its tokens and their price."""

from collections.abc import Sequence
from typing import Literal, Protocol

from pydantic import BaseModel, Field, NonNegativeInt

from atende_engine.models.chat import Prompt, Usage
from atende_engine.models.hosted.providers import Endpoint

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
    audio: NonNegativeInt = 0
    """The part of `input` that is sound, which may cost more."""
    audio_seconds: float = Field(default=0, ge=0, allow_inf_nan=False)
    """For a model that is billed by time."""
    billed_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The cost, when the provider reports it."""


class WireReply(BaseModel):
    """Validated, because the SDKs pass on whatever types the wire held."""

    text: str
    finish: Finish
    tokens: Tokens | None


class Wire(Protocol):
    async def send(self, prompt: Prompt) -> WireReply:
        """One attempt. It may raise anything; `faults.py` names the cause."""


def priced(attempts: Sequence[Tokens], endpoint: Endpoint) -> Usage:
    """The first call loads the price list, so make that one in a thread."""
    costs = [_list_price(each, endpoint) if each.billed_usd is None else each.billed_usd for each in attempts]
    cost = None if None in costs else sum(filter(None, costs))
    return Usage(sum(each.input for each in attempts), sum(each.output for each in attempts), cost)


def _list_price(tokens: Tokens, endpoint: Endpoint) -> float | None:
    if endpoint.is_self_hosted:
        return None
    import genai_prices

    try:
        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            web_searches=tokens.searches,
            input_audio_tokens=tokens.audio,
            audio_seconds=tokens.audio_seconds,
            input_audio_seconds=tokens.audio_seconds,
        )
        price = genai_prices.calc_price(usage, endpoint.model, provider_id=endpoint.provider.price_list)
    except (LookupError, ValueError, ArithmeticError):
        # An unlisted model, or counts that contradict each other.
        return None
    return float(price.total_price)
