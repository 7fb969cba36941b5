from urllib.parse import parse_qs, urlsplit

import pytest

from atende_engine.core.errors import Unavailable
from atende_engine.core.settings import Settings
from atende_engine.search.web import web_search
from tests.standins.providers import ProviderStandIn, Raw, gemini_quota, gemini_reply
from tests.standins.web import Site, searxng_reply


@pytest.fixture
def searxng():
    with Site() as site:
        site.search = web_search(Settings(searxng_url=f"{site.url}/sx/"), {}).search
        yield site


@pytest.fixture
def gemini():
    with ProviderStandIn() as provider:
        settings = Settings(model="google:gemini-4-hydrogen", model_base_url=provider.url)
        provider.search = web_search(settings, {"GEMINI_API_KEY": "the-key"}).search
        yield provider


async def test_with_no_service_the_action_names_the_variables(business):
    result = await business.run_plan(("webSearchV4", {"query": "selic"}))
    assert result.error_code == "unavailable"
    assert "ATENDE_SEARXNG_URL" in result.error


async def test_a_query_stays_text_for_searxng(searxng):
    searxng.script(searxng_reply())
    assert await searxng.search("!!g :en taxa & câmbio", "pt", print) == []
    url = urlsplit(searxng.requests[0].path)
    assert url.path == "/sx/search"
    assert parse_qs(url.query) == {"q": ["g en taxa & câmbio"], "format": ["json"], "language": ["pt"]}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw(403), "search.formats"),
        (Raw(200, "<html>"), "not in its JSON format"),
        (Raw(None), "could not be reached"),
        (searxng_reply(unresponsive=[["brave", "timeout"]]), "did not answer"),
    ],
)
async def test_a_searxng_fault_is_not_taken_for_no_results(searxng, reply, cause):
    searxng.script(reply)
    with pytest.raises(Unavailable, match=cause):
        await searxng.search("selic", "pt", print)


async def test_gemini_gives_only_what_rests_on_a_source(gemini):
    reply = gemini_reply("A Selic é 9%. Vai cair.")
    reply["candidates"][0]["groundingMetadata"] = {
        "webSearchQueries": ["selic", "selic hoje", "selic", ""],
        "groundingChunks": [{"web": {"uri": "https://a.test/1", "title": "a.test"}}],
        "groundingSupports": [{"segment": {"endIndex": 14, "text": "A Selic é 9%."}, "groundingChunkIndices": [0]}],
    }
    gemini.script(gemini_quota("0.01s"), Raw(200, reply), "De memória.", gemini_quota("90s"))
    spent = []
    (page,) = await gemini.search("selic", "pt", spent.append)
    assert [(usage.input_tokens, usage.cost_usd) for usage in spent] == [
        (100, pytest.approx((100 * 1.5 + 20 * 7.5) / 1e6 + 2 * 0.014))
    ]
    assert dict(page) == {"title": "a.test", "url": "https://a.test/1", "snippet": "A Selic é 9%."}
    sent = gemini.requests[0]
    assert (sent.path, sent.headers["x-goog-api-key"]) == (
        "/v1beta/models/gemini-4-hydrogen:generateContent",
        "the-key",
    )
    assert sent.body["tools"] == [{"googleSearch": {}}]
    assert list(sent.body["generationConfig"]["thinkingConfig"].values()) == ["LOW"]
    assert await gemini.search("selic", "pt", print) == []
    with pytest.raises(Unavailable, match="rate-limited"):
        await gemini.search("selic", "pt", print)
