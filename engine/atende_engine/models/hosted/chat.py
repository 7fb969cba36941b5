"""A hosted language model, and the JSON in its reply."""

import asyncio
import re

import httpx2
from pydantic_core import from_json

from atende_engine.models.chat import Completion, ModelError, Prompt, Usage
from atende_engine.models.hosted.faults import BadReply, masked
from atende_engine.models.hosted.http import http_client
from atende_engine.models.hosted.providers import Endpoint, hosted_profile
from atende_engine.models.hosted.retries import retried
from atende_engine.models.hosted.wire import Tokens, Wire, WireReply, priced

_THOUGHTS_START = re.compile(r"<(?:think|thinking|thought)>|\[THINK\]")
_THOUGHTS_END = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]")

TIMEOUT_SECONDS = 60.0


def reply_text(text: str) -> str:
    """Thoughts may hold drafts of the reply, so thoughts that never end leave nothing.

    Some servers put the opening tag in the prompt, and a person's words may bring a tag into the thoughts or the JSON.
    """
    ends = [tag.end() for tag in _THOUGHTS_END.finditer(text)]
    if not ends:
        return "" if _THOUGHTS_START.match(text.lstrip()) else _unfenced(text)
    readings = [_unfenced(text[start:]) for start in (0, ends[0], ends[-1])]
    if not readings[-1] and (starts := [tag.start() for tag in _THOUGHTS_START.finditer(text)]):
        # The last thoughts come after the reply.
        readings[:0] = [_unfenced(text[start : starts[-1]]) for start in (0, ends[0])]
    return next(filter(_is_json, readings), readings[-1])


def _unfenced(text: str) -> str:
    return text.strip().removeprefix("```json").strip("`").strip()


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except (ValueError, TypeError):
        return False
    return True


class HostedChat:
    def __init__(
        self,
        endpoint: Endpoint,
        timeout_seconds: float | None = None,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        self.name = endpoint.name
        self.profile = hosted_profile(endpoint.provider, endpoint.model, endpoint.effort)
        self._endpoint = endpoint
        self._timeout = timeout_seconds or TIMEOUT_SECONDS
        self._transport = transport
        self._opening: asyncio.Task[tuple[Wire, httpx2.AsyncClient]] | None = None

    async def complete(self, prompt: Prompt) -> Completion:
        self._opening = self._opening or asyncio.create_task(asyncio.to_thread(self._open))
        wire, _ = await asyncio.shield(self._opening)
        billed: list[Tokens] = []

        async def send() -> str:
            reply = await wire.send(prompt)
            billed.extend([reply.tokens] if reply.tokens else [])
            return self._text_of(reply)

        try:
            text = await retried(send, self._endpoint, prompt.user, self._timeout)
        except ModelError as error:
            error.usage = self._usage(billed)
            raise
        return Completion(text, self._usage(billed))

    async def close(self) -> None:
        if self._opening:
            _, http = await self._opening
            await http.aclose()

    def _text_of(self, reply: WireReply) -> str:
        if reply.finish == "refused":
            fault = ModelError(f"{self.name} declined to answer", code="model_refused")
        elif reply.finish == "cut_off":
            fault = ModelError(f"the reply of {self.name} was cut off", code="model_bad_reply")
        elif reply.finish == "done" and (text := reply_text(reply.text)):
            return text
        else:
            fault = BadReply(f"the reply of {self.name} was empty or malformed")
        fault.provider_said = masked(reply.text, self._endpoint)
        raise fault

    def _usage(self, billed: list[Tokens]) -> Usage | None:
        return priced(billed, self._endpoint) if billed else None

    def _open(self) -> tuple[Wire, httpx2.AsyncClient]:
        """In a thread, since an SDK and the price list take about a second to load."""
        self._usage([Tokens(input=0, output=0)])
        http = http_client(self._endpoint, self._transport)
        match self._endpoint.provider.wire:
            case "openai":
                from atende_engine.models.hosted.openai_wire import OpenAIWire

                return OpenAIWire(self._endpoint, self.profile, http), http
            case "anthropic":
                from atende_engine.models.hosted.anthropic_wire import AnthropicWire

                return AnthropicWire(self._endpoint, self.profile, http), http
            case "gemini":
                from atende_engine.models.hosted.gemini_wire import GeminiWire

                return GeminiWire(self._endpoint, self.profile, http), http
