import re
import subprocess
import sys
from pathlib import Path

import pytest

from atende_engine.core.errors import Invalid
from atende_engine.core.settings import Settings
from atende_engine.models.chat import Prompt
from atende_engine.models.registry import GEMINI_MODEL, open_models
from tests.standins.providers import ProviderStandIn


@pytest.mark.parametrize(
    ("model", "environ", "name"),
    [
        (None, {}, "local:HuggingFaceTB/SmolLM3-3B"),
        (None, {"GEMINI_API_KEY": "", "OPENAI_API_KEY": "k"}, "local:HuggingFaceTB/SmolLM3-3B"),
        (None, {"GEMINI_API_KEY": "k\n"}, f"google:{GEMINI_MODEL}"),
        ("gemini:flash", {"GEMINI_API_KEY": "k"}, "google:flash"),
        ("openrouter:a/b:free", {"OPENROUTER_API_KEY": "k"}, "openrouter:a/b:free"),
        ("local:a/b", {"GEMINI_API_KEY": "k"}, "local:a/b"),
    ],
)
async def test_the_default_model_follows_the_configuration(model, environ, name):
    async with open_models(Settings(model=model), environ) as models:
        assert models.default.name == name
        assert (models.default is models.local) == name.startswith("local:")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "gpt-4o"}, "provider:model"),
        ({"model": "openai:"}, "provider:model"),
        ({"model": "anthropic:claude"}, "ANTHROPIC_API_KEY: set it"),
        ({"model": "xai:grok"}, "XAI_API_KEY: holds"),
        ({"model": "local:missing.gguf"}, "no file missing.gguf"),
        ({"model": "google:x", "model_effort": "none"}, "ATENDE_MODEL_EFFORT: .* google is one of: default, minimal"),
        ({"model_effort": "low"}, "ATENDE_MODEL_EFFORT: .* local"),
        ({"model": "local:../x"}, "hub name"),
        ({"model": "openai:x", "model_base_url": "localhost:11434"}, "http or https"),
        ({"model": "openai:x", "model_base_url": "http://me:pw@localhost"}, "no user or password"),
        ({"model_base_url": "http://localhost:11434"}, "set ATENDE_MODEL too"),
        ({"speech_model": "whisper-1"}, "ATENDE_SPEECH_MODEL: write provider:model"),
        ({"speech_model": "anthropic:claude"}, "provider is google, openai or local"),
        ({"speech_model": "openai:whisper-1"}, "OPENAI_API_KEY: set it"),
        ({"speech_model": "local:../x"}, "ATENDE_SPEECH_MODEL: .* hub name"),
        ({"speech_base_url": "http://localhost:8000"}, "set ATENDE_SPEECH_MODEL too"),
        ({"speech_model": "openai:x", "speech_base_url": "localhost"}, "ATENDE_SPEECH_BASE_URL: write an http"),
    ],
)
async def test_a_bad_configuration_is_refused_at_the_start(settings, cause):
    with pytest.raises(Invalid, match=cause):
        async with open_models(Settings(**settings), {"XAI_API_KEY": "“key”"}):
            pass


async def test_a_local_server_needs_no_key():
    with ProviderStandIn() as standin:
        standin.script("{}")
        async with open_models(Settings(model="openai:qwen3:8b", model_base_url=f"{standin.url}/v1"), {}) as models:
            assert (await models.default.complete(Prompt("s", "u", {}))).text == "{}"
    assert (standin.requests[0].path, standin.requests[0].body["model"]) == ("/v1/chat/completions", "qwen3:8b")


async def test_the_documented_ollama_context_holds_a_full_round_and_its_reply():
    manual = (Path(__file__).parents[3] / "docs/configuration.md").read_text(encoding="utf-8")
    context, model = re.search(r"OLLAMA_CONTEXT_LENGTH=(\d+).*?ATENDE_MODEL=(\S+)", manual, re.DOTALL).groups()
    with ProviderStandIn() as standin:
        standin.script("{}")
        async with open_models(Settings(model=model, model_base_url=standin.url), {}) as models:
            room = models.default.profile
            await models.default.complete(Prompt("s", "u", {}, room.reply_tokens))
    said = room.messages * room.message_characters + 2 * room.briefing_characters
    rules_and_tools, characters_a_token = 100_000, 3
    prompt = (said + room.results_characters + room.findings_characters + rules_and_tools) / characters_a_token
    assert prompt + standin.requests[0].body["max_tokens"] <= int(context)


def test_the_registry_imports_no_sdk():
    code = "import sys, atende_engine.models.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openai", "anthropic", "google.genai", "genai_prices", "xllamacpp", "huggingface_hub"} & set(modules)
