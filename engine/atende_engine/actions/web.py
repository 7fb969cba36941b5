"""Searching the web."""

from atende_engine.actions.action import Effect, Origin, Params, Result, action
from atende_engine.actions.context import RunContext, Services
from atende_engine.actions.knowledge import Query
from atende_engine.delivery.web_pages import WebPage
from atende_engine.tenancy.customers import Customer

MAX_RESULTS = 5
MAX_TITLE = 200
MAX_SNIPPET = 1000
MAX_URL = 2000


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
