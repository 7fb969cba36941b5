"""What the engine asks of a web search."""

from typing import Protocol

from atende_engine.core.language import Language
from atende_engine.core.types import CamelModel
from atende_engine.models.chat import Spend


class WebPage(CamelModel):
    title: str
    url: str
    snippet: str


class WebSearch(Protocol):
    model: str | None
    """The `provider:model` that a search calls, if any."""

    async def search(self, query: str, language: Language, spend: Spend) -> list[WebPage]:
        """The best pages first, or `Unavailable`. A search that calls a model tells `spend`."""
