"""OpenAI's Chat Completions, which OpenRouter, DeepSeek, xAI and local servers speak too."""

import json

import httpx2
from openai import AsyncOpenAI
from openai.types import CompletionUsage

from atende_engine.models.chat import Prompt
from atende_engine.models.hosted.faults import Rejected
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.wire import SDK_KEY, Finish, Reply, Tokens
from atende_engine.shapes import Json

_FINISHES: dict[str, Finish] = {"length": "cut_off", "content_filter": "refused"}
_FAILURES = ("error", "insufficient_system_resource")
_XAI_TICKS_PER_USD = 10**10


class OpenAIWire:
    def __init__(self, endpoint: Endpoint, http: httpx2.AsyncClient) -> None:
        self._model, self._provider = endpoint.model, endpoint.provider
        client = AsyncOpenAI(api_key=SDK_KEY, base_url=endpoint.url, http_client=http, max_retries=0)
        self._completions = client.chat.completions

    async def send(self, prompt: Prompt) -> Reply:
        response = await self._completions.create(**self._request(prompt))
        # OpenRouter has sent its 200 by the time the model behind it fails.
        if error := getattr(response, "error", None) or getattr(response.choices[0], "error", None):
            status = error.get("code")
            raise Rejected(status if isinstance(status, int) else 502)
        choice = response.choices[0]
        if choice.finish_reason in _FAILURES:
            raise Rejected(502)
        return Reply(
            text=choice.message.content or "",
            finish="refused" if choice.message.refusal else _FINISHES.get(choice.finish_reason, "done"),
            tokens=self._tokens(response.usage),
        )

    def _request(self, prompt: Prompt) -> Json:
        system = prompt.system
        if self._provider.schema_in_prompt:
            system += f"\n\nReply with one JSON object of this schema:\n{json.dumps(prompt.schema, ensure_ascii=False)}"
        strict = {"type": "json_schema", "json_schema": {"name": "reply", "schema": prompt.schema, "strict": True}}
        return {
            "model": self._model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": prompt.user}],
            "response_format": strict if self._provider.takes_schema else {"type": "json_object"},
            self._provider.limit_field: prompt.max_tokens + self._provider.reasoning_room,
        }

    def _tokens(self, usage: CompletionUsage | None) -> Tokens | None:
        if usage is None or usage.prompt_tokens is None or usage.completion_tokens is None:
            return None
        reasoning = getattr(usage.completion_tokens_details, "reasoning_tokens", 0) or 0
        cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0) or getattr(
            usage, "prompt_cache_hit_tokens", 0
        )
        ticks = getattr(usage, "cost_in_usd_ticks", None)
        return Tokens(
            input=usage.prompt_tokens,
            output=usage.completion_tokens + (reasoning if self._provider.counts_reasoning_apart else 0),
            cache_read=cached or 0,
            billed_usd=getattr(usage, "cost", None) if ticks is None else ticks / _XAI_TICKS_PER_USD,
        )
