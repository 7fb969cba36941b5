import asyncio
import gzip
import json
from email.utils import formatdate

import httpx2
import pytest
import stamina

from atende_engine.core.url_guard import UrlGuard
from atende_engine.models.chat import ModelError, Picture, Prompt, Usage
from atende_engine.models.hosted.chat import HostedChat
from atende_engine.models.hosted.providers import PROVIDERS, Endpoint
from atende_engine.models.hosted.retries import retries_until
from tests.standins.providers import ProviderStandIn, Raw, anthropic_reply, gemini_quota, gemini_reply, openai_reply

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
    async def ask(provider, *replies, model=None, key=KEY, prompt=PROMPT, effort=None, **options):
        standin.script(*replies)
        endpoint = Endpoint(PROVIDERS[provider], model or MODELS[provider], key, standin.url, effort)
        chat = HostedChat(endpoint, **options)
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
        ("openrouter", None, {"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}, 1.05),
        ("openrouter", None, {"cost": 1, "is_byok": False, "cost_details": {"upstream_inference_cost": 1}}, 1),
        ("openrouter", None, {"cost": 1, "cost_details": {"upstream_inference_cost": None}}, 1),
        ("openai", "gpt-6-sol", {"prompt_tokens_details": {"cache_write_tokens": 60}}, (40 * 2 + 60 * 2.5 + 200) / 1e6),
        ("openai", "gpt-oss-120b", {}, None),
        ("deepseek", "deepseek-r1", {}, None),
        ("xai", None, {"cost_in_usd_ticks": 25 * 10**8}, 0.25),
    ],
)
async def test_the_cost_is_the_billed_one_or_the_list_price_or_unknown(ask, provider, model, usage, cost):
    completion = await ask(provider, Raw(200, openai_reply("{}", **usage)), model=model)
    assert completion.usage == Usage(100, 20, pytest.approx(cost))


async def test_a_server_that_needs_no_key_has_no_list_price(ask):
    assert (await ask("openai", "{}", key=None)).usage == Usage(100, 20, None)


async def test_a_reply_without_usage_is_still_a_reply(ask):
    assert (await ask("openai", Raw(200, openai_reply("{}") | {"usage": None}))).usage is None


@pytest.mark.parametrize(
    "shape",
    [
        "JSON",
        "```json\nJSON\n```\n",
        '<think>Talvez {"answer": "não"}, ou {x</think>\n\nJSON',
        '\n<thinking>{"answer": "não"}</thinking>```json\nJSON\n```',
        'O modelo abriu a tag no prompt: {"answer": "não"}</think>JSON',
        "[THINK]{}[/THINK]JSON",
        'JSON\n<think>{"answer": "não"}</think>',
        "<think>{a}</think>JSON<think>{b}</think>\n",
    ],
)
@pytest.mark.parametrize("answer", ['{"answer": "`a`"}', '{"answer": "<think>a</think> {b}"}'])
async def test_json_is_taken_out_of_thoughts_and_markdown(ask, shape, answer):
    assert (await ask("openrouter", shape.replace("JSON", answer))).text == answer


async def test_a_closing_tag_quoted_in_the_thoughts_does_not_end_them(ask):
    assert (await ask("openai", '<think>Disse </think> {"answer": "não"} hum</think>{}')).text == "{}"


async def test_content_in_parts_is_read_without_its_thoughts(ask):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "{hum}"}]}
    parts = [thought, {"type": "text", "text": '{"answer":'}, {"type": "text", "text": " 1}"}]
    assert (await ask("openai", Raw(200, openai_reply(parts)))).text == '{"answer": 1}'


def effort_and_limit(body):
    if config := body.get("generationConfig"):
        return next(iter(config.get("thinkingConfig", {}).values()), None), config["maxOutputTokens"]
    effort = body.get("output_config", body.get("reasoning", {})).get("effort", body.get("reasoning_effort"))
    return effort, body.get("max_tokens") or body["max_completion_tokens"]


@pytest.mark.parametrize(
    ("name", "effort", "sent", "room"),
    [
        ("google:gemini-4-hydrogen", None, "LOW", 32_768),
        ("google:gemini-4-hydrogen", "xhigh", "XHIGH", 32_768),
        ("google:gemini-4-hydrogen", "default", None, 32_768),
        ("google:gemini-flash-latest", None, "LOW", 32_768),
        ("google:gemini-2.5-flash", None, None, 32_768),
        ("google:gemini-2.0-flash", None, None, 4096),
        ("anthropic:claude-sonnet-5-6", None, "low", 32_768),
        ("anthropic:claude-opus-4-8", "max", "max", 32_768),
        ("anthropic:claude-haiku-4-5", None, None, 32_768),
        ("anthropic:claude-opus-4-1", None, None, 4096),
        ("openai:gpt-6-sol", None, "low", 32_768),
        ("openai:o4-mini", None, "low", 32_768),
        ("openai:gpt-5-chat-latest", None, None, 4096),
        ("openai:gpt-4o-mini", None, None, 4096),
        ("openai:qwen3", None, None, 4096),
        ("openai:qwen3", "none", "none", 4096),
        ("openai:deepseek-v4-flash", None, None, 4096),
        ("openrouter:google/gemini-4-hydrogen", None, "low", 32_768),
        ("deepseek:deepseek-v4-pro", None, "low", 32_768),
        ("deepseek:deepseek-chat", None, None, 4096),
        ("xai:grok-4.5", None, "low", 32_768),
        ("xai:grok-4.20", None, None, 32_768),
    ],
)
async def test_effort_and_room_to_reason_follow_the_model(ask, standin, name, effort, sent, room):
    provider, model = name.split(":")
    await ask(provider, "{}", model=model, effort=effort)
    assert effort_and_limit(standin.requests[0].body) == (sent, PROMPT.max_tokens + room)


async def test_gemini_is_called_on_v1beta(ask, standin):
    await ask("google", "{}")
    assert standin.requests[0].path == "/v1beta/models/gemini-2.5-flash:generateContent"


async def test_the_output_limit_goes_in_the_field_that_the_server_reads(ask, standin):
    wrong_field = Raw(400, {"error": {"code": "unsupported_parameter", "param": "max_tokens"}})
    await ask("openai", "{}")
    await ask("openai", "{}", model="qwen3")
    await ask("openai", wrong_field, "{}", model="our-deployment")
    fields = [field for request in standin.requests for field in request.body if field.startswith("max_")]
    assert fields == ["max_completion_tokens", "max_tokens", "max_tokens", "max_completion_tokens"]


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("google", gemini_reply("{", "MALFORMED_RESPONSE")),
        ("anthropic", anthropic_reply("{", "schema_enforcement_failed")),
        ("deepseek", openai_reply("")),
    ],
)
async def test_a_malformed_reply_is_asked_for_again_and_both_are_counted(ask, provider, body):
    once, twice = await ask(provider, "{}"), await ask(provider, Raw(200, body), "{}")
    assert (twice.text, twice.usage) == ("{}", Usage(200, 40, pytest.approx(2 * once.usage.cost_usd)))


@every_sdk
@pytest.mark.parametrize("status", [200, 500])
async def test_a_huge_reply_is_refused_even_if_compressed(failure, provider, status):
    huge = b" " * 2**21
    for raw in (Raw(status, huge), Raw(status, gzip.compress(huge), {"Content-Encoding": "gzip"})):
        error = await failure(provider, raw)
        assert (error.code, "more than 1,048,576 bytes" in error.message) == ("model_bad_reply", True)


async def test_a_huge_reply_from_a_customers_own_url_is_asked_for_once(failure, standin):
    error = await failure("openai", Raw(200, b" " * 2**21), transport=UrlGuard(["127.0.0.1"]).transport(5))
    assert (error.code, len(standin.requests)) == ("model_bad_reply", 1)


async def test_a_compressed_reply_is_read(ask):
    body = gzip.compress(json.dumps(openai_reply("{}")).encode())
    assert (await ask("openai", Raw(200, body, {"Content-Encoding": "gzip"}))).text == "{}"


@pytest.mark.parametrize(
    ("provider", "body", "facts"),
    [
        (
            "openai",
            {"error": {"type": "invalid_request_error", "code": "unsupported_value", "param": "messages[0].role"}},
            ", code unsupported_value, field messages[0].role",
        ),
        (
            "anthropic",
            {"type": "error", "error": {"type": "invalid_request_error", "message": "output_config.effort: secret"}},
            ", code invalid_request_error, field output_config.effort",
        ),
        (
            "google",
            [
                {
                    "error": {
                        "code": 400,
                        "status": "INVALID_ARGUMENT",
                        "details": [{"fieldViolations": [{"field": "a.b"}]}],
                    }
                }
            ],
            ", code INVALID_ARGUMENT, field a.b",
        ),
        ("xai", {"code": "invalid-argument", "error": "secret"}, ", code invalid-argument"),
        ("openai", {"error": {"code": KEY, "param": "tel11987654321"}}, ""),
        ("openai", {"error": {"code": "Marina", "message": "marina: is not allowed"}}, ""),
        ("openai", {"error": {"code": "some words", "param": ["x"], "details": 7, "message": {}}}, ""),
        ("openai", "[" * 5000, ""),
    ],
)
async def test_a_refusal_keeps_status_code_and_field_but_no_words(failure, provider, body, facts):
    error = await failure(provider, Raw(400, body), prompt=Prompt("Responda.", "Sou a Marina", SCHEMA))
    assert error.message == f"{provider}:{MODELS[provider]} refused the request (HTTP 400{facts})"


async def test_geminis_retry_delay_sets_the_wait(ask, waits):
    await ask("google", gemini_quota("0.05s"), "{}")
    assert waits == [0.05]


@pytest.mark.parametrize("fault", [Raw(503), gemini_quota("0s")])
async def test_the_waits_double(ask, waits, monkeypatch, fault):
    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda _: sleep(0))
    await ask("google", fault, fault, fault, "{}")
    assert [int(wait) for wait in waits] == [1, 2, 4]


async def test_a_wait_past_the_callers_deadline_fails_at_once_and_may_be_resumed(failure, waits):
    with retries_until(asyncio.get_running_loop().time() + 23):
        error = await failure("google", gemini_quota("37s"))
    assert (error.code, error.is_lasting, waits) == ("model_rate_limited", False, [])


@pytest.mark.parametrize(
    ("provider", "spent"),
    [
        ("google", gemini_quota("2s", "GenerateRequestsPerDayPerProjectPerModel-FreeTier")),
        ("openrouter", Raw(429, {"error": {"code": 429, "message": "Rate limit exceeded: free-models-per-day"}})),
        ("openai", Raw(429, {"error": {"message": "Limit reached on requests per day (RPD)"}}, {"Retry-After": "432"})),
    ],
)
async def test_a_spent_daily_quota_is_named_and_lasting(failure, standin, provider, spent):
    error = await failure(provider, spent)
    assert (error.code, error.is_lasting, len(standin.requests)) == ("model_rate_limited", True, 1)
    assert "daily quota" in error.message


@every_sdk
@pytest.mark.parametrize("body", ["\n  \n", '{"id": "1", "cho', {"choices": []}])
async def test_a_200_with_no_reply_in_it_is_asked_for_again(ask, provider, body):
    assert (await ask(provider, Raw(200, body), "{}")).text == "{}"


@every_sdk
@pytest.mark.usefixtures("no_waiting")
async def test_a_passing_fault_is_retried(ask, provider):
    assert (await ask(provider, Raw(None), Raw(503), "{}")).text == "{}"


@every_sdk
@pytest.mark.usefixtures("no_waiting")
@pytest.mark.parametrize(
    ("status", "said", "code", "calls"),
    [
        (None, "", "model_unavailable", 4),
        (500, "", "model_unavailable", 4),
        (429, "", "model_rate_limited", 4),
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
        '<think>Talvez {"answer": "rascunho"}',
    ],
)
async def test_rubbish_is_a_bad_reply(failure, standin, provider, rubbish):
    standin.respond = lambda _: rubbish
    assert (await failure(provider)).code == "model_bad_reply"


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


@pytest.mark.usefixtures("no_waiting")
@pytest.mark.parametrize(
    ("error", "code"),
    [
        ({"code": 402, "message": KEY}, "model_auth"),
        ({"code": "401", "message": KEY}, "model_auth"),
        (f"Unexpected endpoint for {KEY}", "model_unavailable"),
    ],
)
async def test_an_error_inside_a_200_is_an_error(failure, standin, error, code):
    standin.respond = lambda _: Raw(200, {"error": error})
    fault = await failure("openrouter")
    assert (fault.code, "***" in fault.provider_said) == (code, True)


@every_sdk
async def test_a_given_transport_carries_the_call(failure, standin, provider):
    error = await failure(provider, transport=httpx2.MockTransport(lambda _: httpx2.Response(401)))
    assert (error.code, standin.requests) == ("model_auth", [])


@pytest.mark.parametrize(
    ("provider", "picture"),
    [
        ("openai", {"type": "image_url", "image_url": {"url": "data:image/png;base64,UE5H"}}),
        ("anthropic", {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "UE5H"}}),
        ("google", {"inlineData": {"data": "UE5H", "mime_type": "image/png"}}),
    ],
)
async def test_a_picture_goes_before_the_text_in_each_wires_own_form(ask, standin, provider, picture):
    await ask(provider, {"answer": "sim"}, prompt=Prompt("S", "Vê?", SCHEMA, pictures=(Picture("image/png", b"PNG"),)))
    [request] = standin.requests
    parts = request.body["contents"][0]["parts"] if provider == "google" else request.body["messages"][-1]["content"]
    assert (parts[0], request.user) == (picture, "Vê?")


@pytest.mark.parametrize(
    ("provider", "model", "sees"),
    [("openai", "gpt-4o-mini", True), ("openai", "o3-mini", False), ("openrouter", "deepseek/deepseek-chat", False)],
)
def test_a_model_that_is_known_not_to_see_gets_no_pictures(provider, model, sees):
    assert bool(HostedChat(Endpoint(PROVIDERS[provider], model, KEY)).profile.pictures) == sees
