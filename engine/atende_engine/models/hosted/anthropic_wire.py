"""Anthropic's Messages API."""

from typing import Any

import httpx2
from anthropic import AsyncAnthropic, transform_schema
from anthropic.types import Usage

from atende_engine.models.chat import Prompt
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.wire import SDK_KEY, Finish, Tokens, WireReply
from atende_engine.models.profile import ModelProfile

_FINISHES: dict[str | None, Finish] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
    "schema_enforcement_failed": "malformed",
}


class AnthropicWire:
    def __init__(self, endpoint: Endpoint, profile: ModelProfile, http: httpx2.AsyncClient) -> None:
        self._profile = profile
        self._endpoint = endpoint
        self._messages = AsyncAnthropic(
            api_key=SDK_KEY, base_url=endpoint.url, http_client=http, max_retries=0, timeout=None, open_telemetry=False
        ).messages

    async def send(self, prompt: Prompt) -> WireReply:
        # The API refuses bounds such as `maxItems`, which the transform moves into descriptions.
        output: Any = {"format": {"type": "json_schema", "schema": transform_schema(prompt.schema)}}
        if self._profile.effort:
            output["effort"] = self._profile.effort
        message = await self._messages.create(
            model=self._endpoint.model,
            system=[{"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}],
            messages=[{"role": "user", "content": _content(prompt)}],
            output_config=output,
            max_tokens=prompt.max_tokens + self._profile.reasoning_tokens,
        )
        return WireReply(
            text="".join(block.text for block in message.content if block.type == "text"),
            finish=_FINISHES.get(message.stop_reason, "done"),
            tokens=_tokens(message.usage) if message.usage else None,
        )


def _content(prompt: Prompt) -> Any:
    pictures = [
        {"type": "image", "source": {"type": "base64", "media_type": each.media_type, "data": each.base64}}
        for each in prompt.pictures
    ]
    return [*pictures, {"type": "text", "text": prompt.user}] if pictures else prompt.user


def _tokens(usage: Usage) -> Tokens:
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    return Tokens(
        input=usage.input_tokens + read + written, output=usage.output_tokens, cache_read=read, cache_write=written
    )
