"""OpenAI's Chat Completions, which OpenRouter, DeepSeek, xAI and local servers speak too."""

import json

import httpx2
from openai import AsyncOpenAI
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion

from atende_engine.core.types import Json
from atende_engine.models.chat import Prompt
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.rejection import Rejected, rejection_in
from atende_engine.models.hosted.wire import SDK_KEY, Finish, Tokens, WireReply
from atende_engine.models.profile import ModelProfile

_FINISHES: dict[str, Finish] = {"length": "cut_off", "content_filter": "refused"}
_FAILURES = ("error", "insufficient_system_resource")
_WRONG_LIMIT = ("unsupported_parameter", "max_tokens")
_XAI_TICKS_PER_USD = 10**10


class OpenAIWire:
    def __init__(self, endpoint: Endpoint, profile: ModelProfile, http: httpx2.AsyncClient) -> None:
        self._profile = profile
        self._model, self._provider = endpoint.model, endpoint.provider
        # Ollama ignores `max_completion_tokens`.
        self._limit_field = "max_tokens" if endpoint.is_self_hosted else endpoint.provider.limit_field
        client = AsyncOpenAI(api_key=SDK_KEY, base_url=endpoint.url, http_client=http, max_retries=0)
        self._completions = client.chat.completions
        self._client = client

    async def send(self, prompt: Prompt) -> WireReply:
        response = await self._create(prompt)
        # OpenRouter has sent its 200 by the time the model behind it fails.
        if error := getattr(response, "error", None) or getattr(response.choices[0], "error", None):
            status = str(error.get("code") if isinstance(error, dict) else "")
            raise Rejected(int(status) if status.isdecimal() else 502, json.dumps(error))
        choice = response.choices[0]
        if choice.finish_reason in _FAILURES:
            raise Rejected(502)
        return WireReply(
            text=_text(choice.message.content),
            finish="refused" if choice.message.refusal else _FINISHES.get(choice.finish_reason, "done"),
            tokens=self._tokens(response.usage),
        )

    async def transcribe(self, wav: bytes, language: str) -> WireReply:
        response = await self._client.audio.transcriptions.create(
            model=self._model, file=("speech.wav", wav, "audio/wav"), language=language, response_format="json"
        )
        usage, tokens = response.usage, None
        if usage is not None and usage.type == "duration":
            tokens = Tokens(input=0, output=0, audio_seconds=usage.seconds)
        elif usage is not None and usage.type == "tokens":
            audio = usage.input_token_details and usage.input_token_details.audio_tokens
            tokens = Tokens(input=usage.input_tokens, output=usage.output_tokens, audio=audio or 0)
        return WireReply(text=response.text, finish="done", tokens=tokens)

    async def _create(self, prompt: Prompt) -> ChatCompletion:
        request = self._request(prompt)
        try:
            response: ChatCompletion = await self._completions.create(**request)
        except Exception as error:
            # OpenAI's own reasoning model, behind a gateway that gives it another name.
            rejection = rejection_in(error)
            if (
                not rejection
                or (rejection.code, rejection.field) != _WRONG_LIMIT
                or self._provider.limit_field in request
            ):
                raise
            self._limit_field = self._provider.limit_field
            return await self._create(prompt)
        return response

    def _request(self, prompt: Prompt) -> Json:
        system = prompt.system
        if self._provider.schema_in_prompt:
            system += f"\n\nReply with one JSON object of this schema:\n{json.dumps(prompt.schema, ensure_ascii=False)}"
        strict = {"type": "json_schema", "json_schema": {"name": "reply", "schema": prompt.schema, "strict": True}}
        request: Json = {
            "model": self._model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": _content(prompt)}],
            "response_format": strict if self._provider.takes_schema else {"type": "json_object"},
            self._limit_field: prompt.max_tokens + self._profile.reasoning_tokens,
        }
        if effort := self._profile.effort:
            is_nested = self._provider.name == "openrouter"
            request["extra_body"] = {"reasoning": {"effort": effort}} if is_nested else {"reasoning_effort": effort}
        return request

    def _tokens(self, usage: CompletionUsage | None) -> Tokens | None:
        if usage is None or usage.prompt_tokens is None or usage.completion_tokens is None:
            return None
        reasoning = getattr(usage.completion_tokens_details, "reasoning_tokens", 0) or 0
        cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0) or getattr(
            usage, "prompt_cache_hit_tokens", 0
        )
        return Tokens(
            input=usage.prompt_tokens,
            output=usage.completion_tokens + (reasoning if self._provider.counts_reasoning_apart else 0),
            cache_read=cached or 0,
            cache_write=getattr(usage.prompt_tokens_details, "cache_write_tokens", 0) or 0,
            billed_usd=_billed(usage.model_extra or {}),
        )


def _content(prompt: Prompt) -> str | list[Json]:
    pictures = [
        {"type": "image_url", "image_url": {"url": f"data:{each.media_type};base64,{each.base64}"}}
        for each in prompt.pictures
    ]
    return [*pictures, {"type": "text", "text": prompt.user}] if pictures else prompt.user


def _text(content: str | list[Json] | None) -> str:
    """Some servers give a list of parts, among which are the model's thoughts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type", "text") in ("text", "output_text"))
    return content or ""


def _billed(usage: Json) -> float | None:
    if (ticks := usage.get("cost_in_usd_ticks")) is not None:
        return float(ticks / _XAI_TICKS_PER_USD)
    if not isinstance(cost := usage.get("cost"), int | float):
        return None
    # With the user's own provider key, OpenRouter's `cost` is only its fee. Otherwise it includes the upstream cost.
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost") if usage.get("is_byok", True) else 0
    return cost + (upstream or 0)
