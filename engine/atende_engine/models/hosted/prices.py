"""What a call cost."""

from atende_engine.models.chat import Usage
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.wire import Tokens


def priced(tokens: Tokens, endpoint: Endpoint) -> Usage:
    """Call it in a thread: the first call loads the price list."""
    cost = _list_price(tokens, endpoint) if tokens.billed_usd is None else tokens.billed_usd
    return Usage(tokens.input, tokens.output, cost)


def _list_price(tokens: Tokens, endpoint: Endpoint) -> float | None:
    import genai_prices

    try:
        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        price = genai_prices.calc_price(usage, endpoint.model, provider_id=endpoint.provider.price_list)
    except (LookupError, ValueError, ArithmeticError):
        # An unlisted model, or counts that contradict each other.
        return None
    return float(price.total_price)
