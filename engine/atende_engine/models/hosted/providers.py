"""The hosted providers, with what sets each one and its models apart."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from atende_engine.models.profile import HOSTED, Effort, ModelProfile

_TAKES_EFFORT = re.compile(
    r"gemini-([3-9](?!.*image)|(flash|flash-lite|pro)-latest)"
    r"|claude-(opus-4[-.][5-9]|sonnet-4[-.][6-9]|(opus|sonnet|fable|mythos)-[5-9])"
    r"|(gpt-[5-9]|o[34]|o1(?!-mini|-preview))(?!.*(chat|pro|search))"
    r"|deepseek-(v4|flash)"
    r"|grok-(3-mini|4\.[3-9])"
)
"""Other models answer 400 to an effort, or may."""
_WRITES_AT_LENGTH = re.compile(
    r"gemini-(?!1\.|2\.0|.*image)|claude-((sonnet|haiku)-4|haiku-[5-9])|deepseek-reasoner|grok-(4|code)"
)
"""These allow a long output too. A limit above the model's own is a 400."""
_CANNOT_SEE = re.compile(r"deepseek-(chat|reasoner|r1|v3)|gpt-(3|4$|4-0|oss)|o1-(mini|preview)|o3-mini|grok-(3|code)")
"""Any other model is tried with a picture, and asked again without it if it refuses."""
_LONG_REASONING_TOKENS = 32_768


@dataclass(frozen=True)
class Provider:
    name: str
    wire: Literal["openai", "anthropic", "gemini"]
    base_url: str
    key_variable: str
    price_list: str
    """Its id in genai-prices."""
    model_names: str
    """A pattern that the names of its own models have, unlike those that people run themselves."""
    key_header: tuple[str, str] = ("authorization", "Bearer {}")
    key_check_path: str = "/models"
    """A free GET that needs the key. OpenRouter lists its models to anybody."""
    efforts: tuple[Effort, ...] = get_args(Effort)
    """What its API takes. A model may take fewer."""
    limit_field: str = "max_tokens"
    takes_schema: bool = True
    schema_in_prompt: bool = False
    counts_reasoning_apart: bool = False

    def sells(self, model: str) -> bool:
        return bool(re.search(self.model_names, model))


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "google",
            "gemini",
            "https://generativelanguage.googleapis.com",
            "GEMINI_API_KEY",
            "google",
            "gemini-",
            key_header=("x-goog-api-key", "{}"),
            key_check_path="/v1beta/models",
            efforts=("default", "minimal", "low", "medium", "high", "xhigh"),
        ),
        Provider(
            "anthropic",
            "anthropic",
            "https://api.anthropic.com",
            "ANTHROPIC_API_KEY",
            "anthropic",
            "claude-",
            key_header=("x-api-key", "{}"),
            efforts=("default", "low", "medium", "high", "xhigh", "max"),
            key_check_path="/v1/models",
        ),
        Provider(
            "openai",
            "openai",
            "https://api.openai.com/v1",
            "OPENAI_API_KEY",
            "openai",
            r"gpt-\d|^o\d|^(whisper-1|gpt-transcribe)",
            limit_field="max_completion_tokens",
        ),
        Provider(
            "openrouter",
            "openai",
            "https://openrouter.ai/api/v1",
            "OPENROUTER_API_KEY",
            "openrouter",
            "/",
            key_check_path="/key",
            schema_in_prompt=True,
        ),
        Provider(
            "deepseek",
            "openai",
            "https://api.deepseek.com",
            "DEEPSEEK_API_KEY",
            "deepseek",
            "^deepseek-(chat|reasoner|flash|v4)",
            takes_schema=False,
            schema_in_prompt=True,
        ),
        Provider("xai", "openai", "https://api.x.ai/v1", "XAI_API_KEY", "x-ai", "grok-", counts_reasoning_apart=True),
    )
}


@dataclass(frozen=True)
class Endpoint:
    """All that a call is made from. Nothing comes from the environment."""

    provider: Provider
    model: str
    api_key: str | None = field(repr=False)
    base_url: str | None = field(default=None, repr=False)
    effort: Effort | None = None
    """As somebody set it. The model's profile has the one that is sent."""

    @property
    def name(self) -> str:
        return f"{self.provider.name}:{self.model}"

    @property
    def is_self_hosted(self) -> bool:
        """Whether it only speaks the provider's API, as Ollama does. A gateway has a key and the same models."""
        return bool(self.base_url) and not (self.api_key and self.provider.sells(self.model))

    @property
    def url(self) -> str:
        return self.base_url or self.provider.base_url


def hosted_profile(provider: Provider, model: str, effort: Effort | None) -> ModelProfile:
    """An effort that somebody set is sent to any model, since they may know one that this file does not."""
    name = model.rpartition("/")[2] if provider.sells(model) else ""
    profile = replace(HOSTED, pictures=0) if _CANNOT_SEE.match(model.rpartition("/")[2]) else HOSTED
    if _TAKES_EFFORT.match(name):
        profile = replace(profile, effort="low", reasoning_tokens=_LONG_REASONING_TOKENS)
    elif _WRITES_AT_LENGTH.match(name):
        profile = replace(profile, reasoning_tokens=_LONG_REASONING_TOKENS)
    return replace(profile, effort=None if effort == "default" else effort) if effort else profile
