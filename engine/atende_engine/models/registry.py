"""Chooses the models of a configuration, and closes them."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import AnyHttpUrl, ValidationError

from atende_engine.core.errors import Invalid
from atende_engine.core.settings import Settings
from atende_engine.models.chat import ChatModel
from atende_engine.models.choice import checked_effort
from atende_engine.models.embedded.chat import CHAT_MODEL, EmbeddedChat
from atende_engine.models.embedded.embedder import EMBEDDING_MODEL, EmbeddedEmbedder
from atende_engine.models.embedded.weights import fetch_weights
from atende_engine.models.embedder import Embedder
from atende_engine.models.hosted.chat import HostedChat
from atende_engine.models.hosted.providers import PROVIDERS, Endpoint
from atende_engine.models.speech.local import SPEECH_MODEL, LocalTranscriber
from atende_engine.models.speech.transcriber import Transcriber

GEMINI_MODEL = "gemini-4-hydrogen"


@dataclass(frozen=True)
class Models:
    default: ChatModel
    embedder: Embedder
    local: ChatModel
    """The embedded chat model, for whoever chooses it."""
    transcriber: Transcriber

    async def pull(self) -> None:
        """Download and convert the embedded models in use, with progress on stderr, or raise `ModelError`."""
        await fetch_weights(EMBEDDING_MODEL)
        if self.default is self.local:
            await fetch_weights(self.default.name.removeprefix("local:"))


@asynccontextmanager
async def open_models(settings: Settings, environ: Mapping[str, str]) -> AsyncIterator[Models]:
    """Checks the configuration, and loads nothing until a model is used."""
    default, embedder = _default_model(settings, environ), EmbeddedEmbedder()
    async with AsyncExitStack() as stack:
        stack.push_async_callback(default.close)
        stack.push_async_callback(embedder.close)
        local = default
        if not isinstance(default, EmbeddedChat):
            local = EmbeddedChat(CHAT_MODEL, settings.model_timeout_seconds)
            stack.push_async_callback(local.close)
        yield Models(default, embedder, local, LocalTranscriber(SPEECH_MODEL))


def _default_model(settings: Settings, environ: Mapping[str, str]) -> EmbeddedChat | HostedChat:
    unset = f"google:{GEMINI_MODEL}" if environ.get("GEMINI_API_KEY", "").strip() else "local"
    provider, _, model = (part.strip() for part in (settings.model or unset).partition(":"))
    provider = "google" if provider.lower() == "gemini" else provider.lower()
    if provider != "local" and (provider not in PROVIDERS or not model):
        raise Invalid(f"ATENDE_MODEL: write provider:model, where provider is {', '.join(PROVIDERS)} or local")
    try:
        effort = checked_effort(provider, settings.model_effort and settings.model_effort.strip().lower())
    except ValueError as error:
        raise Invalid(f"ATENDE_MODEL_EFFORT: {error}") from None
    if provider == "local":
        if settings.model_base_url:
            raise Invalid("ATENDE_MODEL_BASE_URL: set ATENDE_MODEL too, as openai:NAME for an OpenAI-compatible server")
        return EmbeddedChat(_embedded_name(model or CHAT_MODEL), settings.model_timeout_seconds)
    endpoint = _endpoint(provider, model, settings.model_base_url, environ)
    return HostedChat(replace(endpoint, effort=effort), settings.model_timeout_seconds)


def _embedded_name(name: str) -> str:
    if name.endswith(".gguf"):
        if not Path(name).expanduser().is_file():
            raise Invalid(f"ATENDE_MODEL: there is no file {name}")
    elif not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise Invalid(f"ATENDE_MODEL: after local: write a hub name, such as {CHAT_MODEL}, or the path of a .gguf file")
    return name


def _endpoint(provider: str, model: str, base_url: str | None, environ: Mapping[str, str]) -> Endpoint:
    variable = PROVIDERS[provider].key_variable
    key = environ.get(variable, "").strip()
    if not key and not base_url:
        raise Invalid(f"{variable}: set it to use {provider}:{model}")
    if not re.fullmatch(r"[!-~]*", key):
        raise Invalid(f"{variable}: holds a space or a character that no API key has")
    return Endpoint(PROVIDERS[provider], model, key or None, _checked_url(base_url) if base_url else None)


def _checked_url(text: str) -> str:
    try:
        url = AnyHttpUrl(text)
    except ValidationError:
        raise Invalid("ATENDE_MODEL_BASE_URL: write an http or https URL") from None
    if url.username or url.password:
        raise Invalid("ATENDE_MODEL_BASE_URL: takes no user or password; put the key in the provider's variable")
    return str(url)
