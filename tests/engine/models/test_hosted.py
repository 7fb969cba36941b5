import json
from email.utils import formatdate

import httpx2
import pytest
import stamina

from atende_engine.models.chat import ModelError, Prompt, Usage
from atende_engine.models.hosted.chat import HostedChat
from atende_engine.models.hosted.providers import PROVIDERS, Endpoint
from tests.standins.providers import ProviderStandIn, Raw, anthropic_reply, gemini_reply, openai_reply

KEY = "sk-secret-0123456789"
SCHEMA = {
    "type": "object",
    "properties": {"answer": {"type": "string"}},
    "required": ["answer"],
    "additionalProperties": False,
}
PROMPT = Prompt("Responda.", "Olá, está aí?", SCHEMA)
MODELS = {
    "google": "gemini-2.5-flash",
    "anthropic": "claude-haiku-4-5",
    "openai": "gpt-4o-mini",
    "openrouter": "openai/gpt-4o-mini",
    "deepseek": "deepseek-chat",
    "xai": "grok-3-mini",
}
every_sdk = pytest.mark.parametrize("provider", ["google", "anthropic", "openai"])


@pytest.fixture
def standin():
    with ProviderStandIn() as server:
        yield server


@pytest.fixture
def waits():
    """The waits before each retry."""
    seen, hooks = [], stamina.instrumentation.get_on_retry_hooks()
    stamina.instrumentation.set_on_retry_hooks([lambda details: seen.append(details.wait_for)])
    yield seen
    stamina.instrumentation.set_on_retry_hooks(hooks)


@pytest.fixture
def no_waiting():
    with stamina.set_testing(True, attempts=10, cap=True):
        yield


@pytest.fixture
def ask(standin):
    async def ask(provider, *replies, model=None, key=KEY, prompt=PROMPT, **options):
        standin.script(*replies)
        chat = HostedChat(Endpoint(PROVIDERS[provider], model or MODELS[provider], key, standin.url), **options)
        try:
            return await chat.complete(prompt)
        finally:
            await chat.close()

    return ask


@pytest.fixture
def failure(ask):
    async def failure(*args, **options):
        with pytest.raises(ModelError) as caught:
            await ask(*args, **options)
        assert "secret" not in caught.value.message
        return caught.value

    return failure


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_provider_gets_the_prompt_and_its_reply_is_priced(ask, standin, provider):
    completion = await ask(provider, {"answer": "Sim"})
    assert json.loads(completion.text) == {"answer": "Sim"}
    assert (completion.usage.input_tokens, completion.usage.output_tokens) == (100, 20)
    assert 0 < completion.usage.cost_usd < 0.001
    (request,) = standin.requests
    assert request.system.startswith(PROMPT.system)
    assert request.user == PROMPT.user
    assert "answer" in json.dumps(request.body)


@pytest.mark.parametrize(
    ("provider", "header", "value"),
    [("google", "x-goog-api-key", KEY), ("anthropic", "x-api-key", KEY), ("openai", "authorization", f"Bearer {KEY}")],
)
async def test_only_the_given_key_is_sent_whatever_the_environment_holds(
    ask, standin, monkeypatch, provider, header, value
):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE"):
        for suffix in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "GENAI_API_VERSION"):
            monkeypatch.setenv(f"{name}_{suffix}", "ambient")
        monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: ambient")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    await ask(provider, "{}")
    await ask(provider, "{}", key=None)
    assert standin.requests[0].headers[header] == value
    assert header not in standin.requests[1].headers
    assert "ambient" not in repr(standin.requests)


async def test_deepseek_gets_the_schema_in_the_prompt(ask, standin):
    await ask("deepseek", "{}")
    assert standin.requests[0].body["response_format"] == {"type": "json_object"}
    assert json.dumps(SCHEMA) in standin.requests[0].system


@pytest.mark.parametrize(
    ("provider", "body", "tokens"),
    [
        ("google", gemini_reply("{}", thoughtsTokenCount=30, cachedContentTokenCount=60), (100, 50)),
        ("anthropic", anthropic_reply("{}", cache_read_input_tokens=60, cache_creation_input_tokens=5), (165, 20)),
        ("openai", openai_reply("{}", completion_tokens_details={"reasoning_tokens": 15}), (100, 20)),
        ("xai", openai_reply("{}", completion_tokens_details={"reasoning_tokens": 15}), (100, 35)),
    ],
)
async def test_input_includes_the_cache_and_output_includes_reasoning(ask, provider, body, tokens):
    usage = (await ask(provider, Raw(200, body))).usage
    assert (usage.input_tokens, usage.output_tokens) == tokens


@pytest.mark.parametrize(
    ("provider", "model", "usage", "cost"),
    [
        ("openai", None, {}, (100 * 0.15 + 20 * 0.6) / 1e6),
        ("openai", None, {"prompt_tokens_details": {"cached_tokens": 60}}, (40 * 0.15 + 60 * 0.075 + 20 * 0.6) / 1e6),
        ("openai", None, {"prompt_tokens_details": {"cached_tokens": 600}}, None),
        ("openai", "my-own-model", {}, None),
        ("openrouter", None, {"cost": 0.25}, 0.25),
        ("xai", None, {"cost_in_usd_ticks": 25 * 10**8}, 0.25),
    ],
)
async def test_the_cost_is_the_billed_one_or_the_list_price_or_unknown(ask, provider, model, usage, cost):
    completion = await ask(provider, Raw(200, openai_reply("{}", **usage)), model=model)
    assert completion.usage == Usage(100, 20, pytest.approx(cost))


async def test_a_reply_without_usage_is_still_a_reply(ask):
    assert (await ask("openai", Raw(200, openai_reply("{}") | {"usage": None}))).usage is None


async def test_json_in_a_markdown_block_is_unwrapped(ask):
    assert (await ask("openrouter", '```json\n{"answer": "`a`"}\n```\n')).text == '{"answer": "`a`"}'


@every_sdk
@pytest.mark.usefixtures("no_waiting")
async def test_a_passing_fault_is_retried(ask, provider):
    assert (await ask(provider, Raw(None), Raw(503), "{}")).text == "{}"


@every_sdk
@pytest.mark.usefixtures("no_waiting")
@pytest.mark.parametrize(
    ("status", "said", "code", "calls"),
    [
        (None, "", "model_unavailable", 3),
        (500, "", "model_unavailable", 3),
        (429, "", "model_rate_limited", 3),
        (429, "insufficient_quota", "model_auth", 1),
        (401, "", "model_auth", 1),
        (400, "API_KEY_INVALID", "model_auth", 1),
        (400, "", "model_refused", 1),
        (307, "", "model_unavailable", 1),
    ],
)
async def test_an_error_is_named_without_the_providers_words(failure, standin, provider, status, said, code, calls):
    standin.respond = lambda _: Raw(status, {"error": {"message": f"{said} {KEY}"}}, {"Location": "/elsewhere"})
    assert (await failure(provider)).code == code
    assert len(standin.requests) == calls


async def test_retry_after_sets_the_wait(ask, waits):
    await ask("openai", Raw(429, headers={"Retry-After": "0.05"}), "{}")
    assert waits == [0.05]


@pytest.mark.parametrize("wait", ["3600", formatdate(2**33, usegmt=True)])
async def test_a_wait_past_the_deadline_fails_at_once(failure, waits, wait):
    assert (await failure("openai", Raw(429, headers={"Retry-After": wait}))).code == "model_rate_limited"
    assert waits == []


@every_sdk
async def test_a_slow_provider_times_out(failure, provider):
    assert (await failure(provider, Raw(delay=30), timeout_seconds=0.1)).code == "model_timeout"


@every_sdk
@pytest.mark.parametrize(
    "rubbish",
    [
        Raw(200, f"<html>{KEY}</html>", {"Content-Type": "text/html"}),
        Raw(200, '{"choices": [{"mess'),
        Raw(200, b"\xff\xfe\x00", {"Content-Encoding": "gzip"}),
        Raw(200, ""),
        Raw(200, [1]),
        Raw(200, {"choices": [], "content": 7, "candidates": "x"}),
        Raw(200, openai_reply(7) | anthropic_reply(7) | gemini_reply(7)),
        " \n",
    ],
)
async def test_rubbish_is_a_bad_reply(failure, provider, rubbish):
    assert (await failure(provider, rubbish)).code == "model_bad_reply"


@pytest.mark.parametrize(
    ("provider", "body", "code"),
    [
        ("openai", openai_reply('{"ans', "length"), "model_bad_reply"),
        ("anthropic", anthropic_reply('{"ans', "max_tokens"), "model_bad_reply"),
        ("google", gemini_reply("", "MAX_TOKENS"), "model_bad_reply"),
        ("openai", openai_reply(None, "content_filter"), "model_refused"),
        ("anthropic", anthropic_reply("", "refusal"), "model_refused"),
        ("google", gemini_reply("", "SAFETY"), "model_refused"),
    ],
)
async def test_an_unfinished_reply_fails_and_keeps_its_cost(failure, provider, body, code):
    error = await failure(provider, Raw(200, body))
    assert (error.code, error.usage.output_tokens) == (code, 20)


async def test_an_error_inside_a_200_is_an_error(failure):
    assert (await failure("openrouter", Raw(200, {"error": {"code": 402, "message": KEY}}))).code == "model_auth"


@every_sdk
async def test_a_given_transport_carries_the_call(failure, standin, provider):
    error = await failure(provider, transport=httpx2.MockTransport(lambda _: httpx2.Response(401)))
    assert (error.code, standin.requests) == ("model_auth", [])
