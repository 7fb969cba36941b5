"""Chooses the installation's web search."""

from collections.abc import Mapping

from atende_engine.core.settings import Settings
from atende_engine.models.hosted.providers import PROVIDERS, Endpoint
from atende_engine.models.registry import GEMINI_MODEL
from atende_engine.search.gemini import GeminiSearch
from atende_engine.search.pages import WebSearch
from atende_engine.search.searxng import Searxng


def web_search(settings: Settings, environ: Mapping[str, str]) -> WebSearch | None:
    if settings.searxng_url:
        return Searxng(settings.searxng_url.get_secret_value())
    google = PROVIDERS["google"]
    if not (key := environ.get(google.key_variable, "").strip()):
        return None
    provider, _, model = (part.strip() for part in (settings.model or f"google:{GEMINI_MODEL}").partition(":"))
    if provider.lower() in ("google", "gemini"):
        return GeminiSearch(Endpoint(google, model, key, settings.model_base_url))
    return GeminiSearch(Endpoint(google, GEMINI_MODEL, key))
