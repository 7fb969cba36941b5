"""Web search through Gemini's grounding with Google Search."""

import asyncio
from importlib.resources import files
from typing import TYPE_CHECKING

import httpx2

from atende_engine.delivery.web_pages import WebPage
from atende_engine.language import Language
from atende_engine.models.asking import quoted
from atende_engine.models.chat import ModelError, Spend, Usage
from atende_engine.models.hosted.faults import explain
from atende_engine.models.hosted.http import http_client
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.wire import SDK_KEY

if TYPE_CHECKING:
    from google.genai import Client, types

SEARCH_SECONDS = 60

_PROMPT = (files(__package__) / "gemini_search.txt").read_text(encoding="utf-8")


class GeminiSearch:
    def __init__(self, endpoint: Endpoint) -> None:
        self.model: str | None = f"google:{endpoint.model}"
        self._endpoint = endpoint

    async def search(self, query: str, language: Language, spend: Spend) -> list[WebPage]:
        client, http = await asyncio.to_thread(self._open)
        try:
            async with http, asyncio.timeout(SEARCH_SECONDS):
                response = await client.aio.models.generate_content(
                    model=self._endpoint.model,
                    contents=quoted(query),
                    config={
                        "system_instruction": _PROMPT,
                        "tools": [{"google_search": {}}],
                        "automatic_function_calling": {"disable": True},
                    },
                )
        except TimeoutError:
            raise ModelError(f"Gemini's search gave no reply in {SEARCH_SECONDS} s", code="model_timeout") from None
        except Exception as error:
            raise explain(error, "Gemini's search") from None
        used = response.usage_metadata
        read, total = (used.prompt_token_count or 0, used.total_token_count or 0) if used else (0, 0)
        spend(Usage(read, max(total - read, 0), None))  # Searches are billed apart, at a price that is not reported.
        grounding = response.candidates[0].grounding_metadata if response.candidates else None
        return _pages(grounding) if grounding else []

    def _open(self) -> tuple["Client", httpx2.AsyncClient]:
        """In a thread, since the SDK takes about a second to import."""
        from google.genai import Client, types
        from google.genai.client import DebugConfig

        http = http_client(self._endpoint, None)
        options = types.HttpOptions(base_url=self._endpoint.url, api_version="v1beta", httpx_async_client=http)
        debug = DebugConfig(client_mode=None)
        return Client(vertexai=False, api_key=SDK_KEY, debug_config=debug, http_options=options), http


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
