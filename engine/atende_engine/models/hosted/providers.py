"""The hosted providers, with what sets each apart."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Provider:
    name: str
    wire: Literal["openai", "anthropic", "gemini"]
    base_url: str
    key_variable: str
    price_list: str
    """Its id in genai-prices."""
    key_header: tuple[str, str] = ("authorization", "Bearer {}")
    key_check_path: str = "/models"
    """A free GET that needs the key. OpenRouter lists its models to anybody."""
    reasoning_room: int = 4096
    """Reasoning shares the output limit, and a model that spends it all writes nothing."""
    limit_field: str = "max_tokens"
    takes_schema: bool = True
    schema_in_prompt: bool = False
    counts_reasoning_apart: bool = False


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "google",
            "gemini",
            "https://generativelanguage.googleapis.com",
            "GEMINI_API_KEY",
            "google",
            key_header=("x-goog-api-key", "{}"),
            key_check_path="/v1/models",
            reasoning_room=16384,
        ),
        Provider(
            "anthropic",
            "anthropic",
            "https://api.anthropic.com",
            "ANTHROPIC_API_KEY",
            "anthropic",
            key_header=("x-api-key", "{}"),
            key_check_path="/v1/models",
        ),
        Provider(
            "openai",
            "openai",
            "https://api.openai.com/v1",
            "OPENAI_API_KEY",
            "openai",
            reasoning_room=8192,
            limit_field="max_completion_tokens",
        ),
        Provider(
            "openrouter",
            "openai",
            "https://openrouter.ai/api/v1",
            "OPENROUTER_API_KEY",
            "openrouter",
            key_check_path="/key",
            schema_in_prompt=True,
        ),
        Provider(
            "deepseek",
            "openai",
            "https://api.deepseek.com",
            "DEEPSEEK_API_KEY",
            "deepseek",
            takes_schema=False,
            schema_in_prompt=True,
        ),
        Provider("xai", "openai", "https://api.x.ai/v1", "XAI_API_KEY", "x-ai", counts_reasoning_apart=True),
    )
}


@dataclass(frozen=True)
class Endpoint:
    """All that a call is made from. Nothing comes from the environment."""

    provider: Provider
    model: str
    api_key: str | None = field(repr=False)
    base_url: str | None = field(default=None, repr=False)

    @property
    def url(self) -> str:
        return self.base_url or self.provider.base_url
