"""Web search through Gemini's grounding with Google Search."""

import asyncio
from importlib.resources import files
from typing import TYPE_CHECKING

import httpx2

from atende_engine.core.language import Language
from atende_engine.models.asking import quoted
from atende_engine.models.chat import Prompt, Spend, Usage
from atende_engine.models.hosted.http import http_client
from atende_engine.models.hosted.providers import Endpoint, hosted_profile
from atende_engine.models.hosted.retries import retried
from atende_engine.models.hosted.wire import priced
from atende_engine.search.pages import WebPage

if TYPE_CHECKING:
    from google.genai import types

    from atende_engine.models.hosted.gemini_wire import GeminiWire

SEARCH_SECONDS = 60

_PROMPT = (files(__package__) / "gemini_search.txt").read_text(encoding="utf-8")


class GeminiSearch:
    def __init__(self, endpoint: Endpoint) -> None:
        self.model: str | None = endpoint.name
        self._endpoint = endpoint
        self._profile = hosted_profile(endpoint.provider, endpoint.model, endpoint.effort)

    async def search(self, query: str, language: Language, spend: Spend) -> list[WebPage]:
        wire, http = await asyncio.to_thread(self._open)
        prompt = Prompt(_PROMPT, quoted(query), {}, self._profile.reply_tokens)
        async with http:
            grounding, tokens = await retried(lambda: wire.search(prompt), self._endpoint, query, SEARCH_SECONDS)
        spend(await asyncio.to_thread(priced, [tokens], self._endpoint) if tokens else Usage(0, 0, None))
        return _pages(grounding)

    def _open(self) -> tuple["GeminiWire", httpx2.AsyncClient]:
        """In a thread, since the SDK takes about a second to import."""
        from atende_engine.models.hosted.gemini_wire import GeminiWire

        http = http_client(self._endpoint, None)
        return GeminiWire(self._endpoint, self._profile, http), http


def _pages(grounding: "types.GroundingMetadata") -> list[WebPage]:
    """Each source with the sentences that rest on it. What the model wrote with no source is left out."""
    sentences: dict[int, list[str]] = {}
    for support in grounding.grounding_supports or ():
        if support.segment and support.segment.text:
            for index in support.grounding_chunk_indices or ():
                sentences.setdefault(index, []).append(support.segment.text)
    return [
        WebPage(title=chunk.web.title or "", url=chunk.web.uri or "", snippet=" ".join(sentences.get(index, ())))
        for index, chunk in enumerate(grounding.grounding_chunks or ())
        if chunk.web
    ]
