"""Actions that search: the documents, the web, everything that people said, and atende's own manual."""

import re
from typing import Annotated

from pydantic import ConfigDict, Field

from atende_engine.actions.action import Effect, Origin, Params, Result, action
from atende_engine.actions.context import RunContext, Services
from atende_engine.core.types import Key, NotBlank
from atende_engine.knowledge.manual import Passage
from atende_engine.knowledge.search import Chunk
from atende_engine.search.pages import WebPage
from atende_engine.search.spotlight import Hit
from atende_engine.tenancy.customers import Customer

CHUNKS_A_PASS = 3

Query = Annotated[str, Field(max_length=2000, description="What to look for, in the asker's words."), NotBlank]

MAX_RESULTS = 5
MAX_TITLE = 200
MAX_SNIPPET = 1000
MAX_URL = 2000

PASSAGES = 5


class SearchDocuments(Params):
    for_callers = frozenset({"limit"})

    query: Query
    limit: int = Field(default=5, ge=1, le=50, description="How many passages to return.")


class FoundPassages(Result):
    query: str
    chunks: list[Chunk]


@action("ragSearch", effect=Effect.READ, end_user=True)
async def rag_search(params: SearchDocuments, run: RunContext) -> FoundPassages:
    """Search the business's documents. The first step for any question."""
    return FoundPassages(query=params.query, chunks=await run.search(params.query, params.limit))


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


class SearchWeb(Params):
    query: Query


class FoundOnWeb(Result):
    results: list[WebPage]


async def _lacks(services: Services, customer: Customer) -> str | None:
    return None if services.web else "set ATENDE_SEARXNG_URL, or GEMINI_API_KEY"


@action("webSearchV4", effect=Effect.READ, end_user=True, origin=Origin.WORLD, lacks=_lacks)
async def web_search(params: SearchWeb, run: RunContext) -> FoundOnWeb:
    """Search the web, for current or public facts from outside the business."""
    pages = [
        WebPage(title=page.title[:MAX_TITLE], url=page.url, snippet=page.snippet[:MAX_SNIPPET])
        for page in await run.search_web(params.query)
        if page.url.startswith(("https://", "http://")) and len(page.url) <= MAX_URL
    ]
    return FoundOnWeb(results=pages[:MAX_RESULTS])


class SearchEverything(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    for_callers = frozenset({"limit"})

    query: Key = Field(description="Words that must all occur, a name, or a phone however it is written.")
    limit: int = Field(default=20, ge=1, le=100, description="How many hits to return.")


class FoundHits(Result):
    hits: list[Hit]
    truncated: bool


@action("spotLightSearch", effect=Effect.READ, end_user=False)
async def spotlight_search(params: SearchEverything, run: RunContext) -> FoundHits:
    """Find a name or keyword in all conversations, messages and leads."""
    hits = await run.spotlight(params.query, params.limit + 1)
    return FoundHits(hits=hits[: params.limit], truncated=len(hits) > params.limit)


class Consult(Params):
    question: Annotated[str, Field(max_length=2000, description="The question, in any language."), NotBlank]


class Consulted(Result):
    passages: list[Passage]


@action("consultTolkyFeatures", effect=Effect.READ, end_user=False)
async def consult_features(params: Consult, run: RunContext) -> Consulted:
    """Look up what this platform itself can do, and how to set it up."""
    listed = await run.catalogue()
    texts = [
        f"Action {each.name}: {each.description} {each.unavailable_reason or 'It is available.'}" for each in listed
    ]
    available = ", ".join(each.name for each in listed if each.available)
    texts.append(f"What can this platform do? Its features and capabilities are these actions: {available}.")
    live = [Passage(source="catalogue", text=text) for text in texts]
    return Consulted(passages=await run.manual.search(params.question, live, PASSAGES))
