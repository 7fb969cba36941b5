"""Chooses the models of a configuration, and closes them."""

import re
import sys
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
from atende_engine.models.speech.hosted import SPEECH_PROVIDERS, HostedTranscriber
from atende_engine.models.speech.local import SPEECH_MODEL, LocalTranscriber
from atende_engine.models.speech.transcriber import SpeechNotInstalled, Transcriber

GEMINI_MODEL = "gemini-4-hydrogen"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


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
        if isinstance(self.transcriber, LocalTranscriber):
            try:
                await self.transcriber.pull()
            except SpeechNotInstalled as missing:
                print(f"The speech model is left out, since {missing.message}.", file=sys.stderr)


@asynccontextmanager
async def open_models(settings: Settings, environ: Mapping[str, str]) -> AsyncIterator[Models]:
    """Checks the configuration, and loads nothing until a model is used."""
    default, embedder = _default_model(settings, environ), EmbeddedEmbedder()
    transcriber = _transcriber(settings, environ, default.name.partition(":")[0])
    async with AsyncExitStack() as stack:
        if isinstance(transcriber, LocalTranscriber):
            stack.push_async_callback(transcriber.close)
        stack.push_async_callback(default.close)
        stack.push_async_callback(embedder.close)
        local = default
        if not isinstance(default, EmbeddedChat):
            local = EmbeddedChat(CHAT_MODEL, settings.model_timeout_seconds)
            stack.push_async_callback(local.close)
        yield Models(default, embedder, local, transcriber)


def _default_model(settings: Settings, environ: Mapping[str, str]) -> EmbeddedChat | HostedChat:
    unset = f"google:{GEMINI_MODEL}" if environ.get("GEMINI_API_KEY", "").strip() else "local"
    provider, model = _provider_and_model(settings.model or unset)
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
    endpoint = _endpoint(provider, model, _checked_url(settings.model_base_url, "ATENDE_MODEL_BASE_URL"), environ)
    return HostedChat(replace(endpoint, effort=effort), settings.model_timeout_seconds)


def _transcriber(settings: Settings, environ: Mapping[str, str], chat_provider: str) -> Transcriber:
    provider, model = _provider_and_model(settings.speech_model or "local")
    base_url = _checked_url(settings.speech_base_url, "ATENDE_SPEECH_BASE_URL")
    if provider == "local":
        if base_url:
            raise Invalid("ATENDE_SPEECH_BASE_URL: set ATENDE_SPEECH_MODEL too, as openai:NAME or google:NAME")
        if model and not _HUB_NAME.fullmatch(model):
            raise Invalid(f"ATENDE_SPEECH_MODEL: after local: write a hub name, such as {SPEECH_MODEL}")
        return LocalTranscriber(model or SPEECH_MODEL)
    if provider not in SPEECH_PROVIDERS or not model:
        choices = ", ".join(SPEECH_PROVIDERS)
        raise Invalid(f"ATENDE_SPEECH_MODEL: write provider:model, where provider is {choices} or local")
    if provider == chat_provider:
        # The two share a key, which may be a gateway's.
        base_url = base_url or _checked_url(settings.model_base_url, "ATENDE_MODEL_BASE_URL")
    return HostedTranscriber(_endpoint(provider, model, base_url, environ), settings.model_timeout_seconds)


def _provider_and_model(name: str) -> tuple[str, str]:
    provider, _, model = (part.strip() for part in name.partition(":"))
    return "google" if provider.lower() == "gemini" else provider.lower(), model


def _embedded_name(name: str) -> str:
    if name.endswith(".gguf"):
        if not Path(name).expanduser().is_file():
            raise Invalid(f"ATENDE_MODEL: there is no file {name}")
    elif not _HUB_NAME.fullmatch(name):
        raise Invalid(f"ATENDE_MODEL: after local: write a hub name, such as {CHAT_MODEL}, or the path of a .gguf file")
    return name


def _endpoint(provider: str, model: str, base_url: str | None, environ: Mapping[str, str]) -> Endpoint:
    variable = PROVIDERS[provider].key_variable
    key = environ.get(variable, "").strip()
    if not key and not base_url:
        raise Invalid(f"{variable}: set it to use {provider}:{model}")
    if not re.fullmatch(r"[!-~]*", key):
        raise Invalid(f"{variable}: holds a space or a character that no API key has")
    return Endpoint(PROVIDERS[provider], model, key or None, base_url)


def _checked_url(text: str | None, variable: str) -> str | None:
    if not text:
        return None
    try:
        url = AnyHttpUrl(text)
    except ValidationError:
        raise Invalid(f"{variable}: write an http or https URL") from None
    if url.username or url.password:
        raise Invalid(f"{variable}: takes no user or password; put the key in the provider's variable")
    return str(url)
