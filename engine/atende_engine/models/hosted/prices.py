"""What a call cost."""

from collections.abc import Sequence

from atende_engine.models.chat import Usage
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.wire import Tokens


def priced(attempts: Sequence[Tokens], endpoint: Endpoint) -> Usage:
    """Call it in a thread: the first call loads the price list."""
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
        )
        price = genai_prices.calc_price(usage, endpoint.model, provider_id=endpoint.provider.price_list)
    except (LookupError, ValueError, ArithmeticError):
        # An unlisted model, or counts that contradict each other.
        return None
    return float(price.total_price)
