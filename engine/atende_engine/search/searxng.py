"""Web search through SearXNG's JSON API."""

from typing import Any

import httpx2
from pydantic import AnyHttpUrl, BaseModel, Field, ValidationError

from atende_engine.core.errors import Invalid, Unavailable
from atende_engine.core.language import Language
from atende_engine.core.url_guard import UrlGuard, cause_of
from atende_engine.models.chat import Spend
from atende_engine.search.pages import WebPage

SEARCH_SECONDS = 20


class _WebResult(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Hits(BaseModel):
    results: list[_WebResult]
    unresponsive_engines: list[Any] = Field(default_factory=list)


class Searxng:
    model: str | None = None

    def __init__(self, base_url: str) -> None:
        try:
            url = httpx2.URL(str(AnyHttpUrl(base_url)))
        except ValidationError:
            raise Invalid("ATENDE_SEARXNG_URL: write an http or https URL") from None
        self._url = url.copy_with(path=f"{url.path.rstrip('/').removesuffix('/search')}/search")
        # The administrator chose this host, so it may be private; the guard's limits of size and time still serve.
        self._guard = UrlGuard([url.raw_host.decode()])

    async def search(self, query: str, language: Language, spend: Spend) -> list[WebPage]:
        # SearXNG reads a word that starts with one of these as a command: an engine, a redirect, a language, a timeout.
        if not (words := " ".join(word.lstrip("!:<") for word in query.split()).strip()):
            return []
        try:
            async with httpx2.AsyncClient(transport=self._guard.transport(SEARCH_SECONDS)) as http:
                response = await http.get(self._url, params={"q": words, "format": "json", "language": language})
        except httpx2.HTTPError as error:
            raise Unavailable(f"SearXNG {cause_of(error)}") from None
        if not response.is_success:
            hint = "; add json to search.formats in its settings.yml" if response.status_code == 403 else ""
            raise Unavailable(f"SearXNG answered HTTP {response.status_code}{hint}")
        try:
            hits = _Hits.model_validate_json(response.content)
        except ValidationError:
            raise Unavailable("SearXNG's answer is not in its JSON format; check ATENDE_SEARXNG_URL") from None
        if hits.unresponsive_engines and not hits.results:
            raise Unavailable("SearXNG found nothing, and some of its engines did not answer")
        return [WebPage(title=hit.title or "", url=hit.url or "", snippet=hit.content or "") for hit in hits.results]
