"""The action that searches everything that people said, and who they are."""

from pydantic import ConfigDict, Field

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.records.spotlight import Hit
from atende_engine.shapes import Key


class Search(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    for_callers = frozenset({"limit"})

    query: Key = Field(description="Words that must all occur, a name, or a phone however it is written.")
    limit: int = Field(default=20, ge=1, le=100, description="How many hits to return.")


class Found(Result):
    hits: list[Hit]
    truncated: bool


@action("spotLightSearch", effect=Effect.READ, end_user=False)
async def spotlight_search(params: Search, run: RunContext) -> Found:
    """Find a name or keyword in all conversations, messages and leads."""
    hits = await run.spotlight(params.query, params.limit + 1)
    return Found(hits=hits[: params.limit], truncated=len(hits) > params.limit)
