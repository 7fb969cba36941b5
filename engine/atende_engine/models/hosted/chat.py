"""A hosted language model, with the one timeout and the one retry policy of every provider."""

import asyncio
import time

import httpx2
import stamina

from atende_engine.models.chat import Completion, ModelError, Prompt
from atende_engine.models.hosted.faults import Transient, explain
from atende_engine.models.hosted.http import http_client
from atende_engine.models.hosted.prices import priced
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.wire import Reply, Wire
from atende_engine.models.profile import HOSTED

TIMEOUT_SECONDS = 60.0
_ATTEMPTS = 3


class HostedChat:
    profile = HOSTED

    def __init__(
        self,
        endpoint: Endpoint,
        timeout_seconds: float | None = None,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        self.name = f"{endpoint.provider.name}:{endpoint.model}"
        self._endpoint = endpoint
        self._timeout = timeout_seconds or TIMEOUT_SECONDS
        self._transport = transport
        self._opening: asyncio.Task[tuple[Wire, httpx2.AsyncClient]] | None = None

    async def complete(self, prompt: Prompt) -> Completion:
        self._opening = self._opening or asyncio.create_task(asyncio.to_thread(self._open))
        wire, _ = await asyncio.shield(self._opening)
        try:
            async with asyncio.timeout(self._timeout):
                reply = await self._send(wire, prompt)
        except TimeoutError:
            raise ModelError(f"{self.name} gave no reply in {self._timeout:g} s", code="model_timeout") from None

        usage = await asyncio.to_thread(priced, reply.tokens, self._endpoint) if reply.tokens else None
        if reply.finish == "refused":
            raise ModelError(f"{self.name} declined to answer", code="model_refused", usage=usage)
        if reply.finish == "cut_off":
            raise ModelError(f"the reply of {self.name} was cut off", code="model_bad_reply", usage=usage)
        if not (text := _unfenced(reply.text)):
            raise ModelError(f"the reply of {self.name} was empty", code="model_bad_reply", usage=usage)
        return Completion(text, usage)

    async def close(self) -> None:
        if self._opening:
            _, http = await self._opening
            await http.aclose()

    async def _send(self, wire: Wire, prompt: Prompt) -> Reply:
        deadline = time.monotonic() + self._timeout

        def wait_after(error: BaseException) -> bool | float:
            if not isinstance(error, Transient):
                return False
            if error.wait_seconds is None:
                return True
            # A wait that would outlast the call fails now, under its true cause.
            return time.monotonic() + error.wait_seconds < deadline and max(error.wait_seconds, 0.001)

        attempts = stamina.retry_context(
            wait_after, _ATTEMPTS, timeout=None, wait_initial=0.25, wait_jitter=0.25, name="model call"
        )
        async for attempt in attempts:
            with attempt:
                try:
                    reply = await wire.send(prompt)
                except Exception as error:
                    raise explain(error, self.name) from None
        return reply

    def _open(self) -> tuple[Wire, httpx2.AsyncClient]:
        """In a thread, since an SDK takes about a second to import."""
        http = http_client(self._endpoint, self._transport)
        match self._endpoint.provider.wire:
            case "openai":
                from atende_engine.models.hosted.openai_wire import OpenAIWire

                return OpenAIWire(self._endpoint, http), http
            case "anthropic":
                from atende_engine.models.hosted.anthropic_wire import AnthropicWire

                return AnthropicWire(self._endpoint, http), http
            case "gemini":
                from atende_engine.models.hosted.gemini_wire import GeminiWire

                return GeminiWire(self._endpoint, http), http


def _unfenced(text: str) -> str:
    """A model that is not bound by the schema often puts its JSON in a Markdown block."""
    return text.strip().removeprefix("```json").strip("`").strip()
