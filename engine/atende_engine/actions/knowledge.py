"""Actions that search the knowledge base."""

import re
from typing import Annotated

from pydantic import Field

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.knowledge.search import Chunk
from atende_engine.shapes import NotBlank

CHUNKS_A_PASS = 3

Query = Annotated[str, Field(max_length=2000, description="What to look for, in the asker's words."), NotBlank]


class Search(Params):
    for_callers = frozenset({"limit"})

    query: Query
    limit: int = Field(default=5, ge=1, le=50, description="How many passages to return.")


class Found(Result):
    query: str
    chunks: list[Chunk]


@action("ragSearch", effect=Effect.READ, end_user=True)
async def rag_search(params: Search, run: RunContext) -> Found:
    """Search the business's documents. The first step for any question."""
    return Found(query=params.query, chunks=await run.search(params.query, params.limit))


class DeepSearch(Params):
    for_callers = frozenset({"maxPasses"})

    query: Query
    max_passes: int = Field(default=3, ge=1, le=5, description="How many searches to chain.")


class FoundInPasses(Result):
    queries: list[str]
    chunks: list[Chunk]


@action("recursiveSearch", effect=Effect.READ, end_user=True)
async def recursive_search(params: DeepSearch, run: RunContext) -> FoundInPasses:
    """Search the documents in depth, following each finding to the next. Only when asked to dig deep."""
    # Following the passages themselves costs no model call, and no document can talk a model into a query.
    queries: list[str] = []
    chunks: dict[tuple[str, str], Chunk] = {}
    query = params.query
    while len(queries) < params.max_passes and query not in queries:
        queries.append(query)
        found = await run.search(query, len(chunks) + CHUNKS_A_PASS)
        new = [chunk for chunk in found if (chunk.document_id, chunk.text) not in chunks][:CHUNKS_A_PASS]
        if not new:
            break
        chunks |= {(chunk.document_id, chunk.text): chunk for chunk in new}
        query = _closest_sentence(new[0].text, query)
    return FoundInPasses(queries=queries, chunks=list(chunks.values()))


def _closest_sentence(passage: str, query: str) -> str:
    """The sentence that best answers the query: what else it mentions is the lead to follow."""
    asked = _words(query)
    sentences = re.split(r"(?<=[.!?])\s+|\n+", passage)
    return max(sentences, key=lambda sentence: (sum(map(len, _words(sentence) & asked)), len(sentence)))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
