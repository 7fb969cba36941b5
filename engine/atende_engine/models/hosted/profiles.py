"""What is known of each hosted model's reasoning."""

import re
from dataclasses import replace

from atende_engine.models.hosted.providers import Provider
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
_LONG_REASONING_TOKENS = 32_768


def hosted_profile(provider: Provider, model: str, effort: Effort | None) -> ModelProfile:
    """An effort that somebody set is sent to any model, since they may know one that this file does not."""
    name = model.rpartition("/")[2] if provider.sells(model) else ""
    profile = HOSTED
    if _TAKES_EFFORT.match(name):
        profile = replace(profile, effort="low", reasoning_tokens=_LONG_REASONING_TOKENS)
    elif _WRITES_AT_LENGTH.match(name):
        profile = replace(profile, reasoning_tokens=_LONG_REASONING_TOKENS)
    return replace(profile, effort=None if effort == "default" else effort) if effort else profile
