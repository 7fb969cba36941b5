"""Gemini's `generateContent`, which unlike the Interactions API stores no request."""

import httpx2
from google.genai import Client, types
from google.genai.client import DebugConfig

from atende_engine.models.chat import Prompt
from atende_engine.models.hosted.providers import Endpoint
from atende_engine.models.hosted.wire import SDK_KEY, Finish, Reply, Tokens

_FINISHES: dict[types.FinishReason | None, Finish] = {
    None: "done",
    types.FinishReason.STOP: "done",
    types.FinishReason.MAX_TOKENS: "cut_off",
}


class GeminiWire:
    def __init__(self, endpoint: Endpoint, http: httpx2.AsyncClient) -> None:
        self._endpoint = endpoint
        self._client = Client(
            vertexai=False,
            api_key=SDK_KEY,
            debug_config=DebugConfig(client_mode=None),
            http_options=types.HttpOptions(base_url=endpoint.url, api_version="v1", httpx_async_client=http),
        )
        self._models = self._client.aio.models

    async def send(self, prompt: Prompt) -> Reply:
        response = await self._models.generate_content(
            model=self._endpoint.model,
            contents=prompt.user,
            config=types.GenerateContentConfig(
                system_instruction=prompt.system,
                response_mime_type="application/json",
                response_json_schema=prompt.schema,
                max_output_tokens=prompt.max_tokens + self._endpoint.provider.reasoning_room,
                automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            ),
        )
        return Reply(text=response.text or "", finish=_finish(response), tokens=_tokens(response.usage_metadata))


def _finish(response: types.GenerateContentResponse) -> Finish:
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        return "refused"
    return _FINISHES.get(response.candidates[0].finish_reason if response.candidates else None, "refused")


def _tokens(usage: types.GenerateContentResponseUsageMetadata | None) -> Tokens | None:
    if usage is None or usage.prompt_token_count is None:
        return None
    return Tokens(
        input=usage.prompt_token_count,
        output=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
        cache_read=usage.cached_content_token_count or 0,
    )
