"""What the engine asks of a web search."""

from typing import Protocol

from atende_engine.language import Language
from atende_engine.shapes import CamelModel


class WebPage(CamelModel):
    title: str
    url: str
    snippet: str


class WebSearch(Protocol):
    async def search(self, query: str, language: Language) -> list[WebPage]:
        """The best pages first, or `Unavailable`."""
