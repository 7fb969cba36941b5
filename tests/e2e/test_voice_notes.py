"""Spoken audio through Envoy and a real Whisper, to the agent's prompt."""

import pytest

from tests.e2e.harness import eventually
from tests.e2e.seeded import turn
from tests.e2e.test_whatsapp import ANA, Shop
from tests.engine.models.test_speech import note
from tests.standins.providers import Raw
from tests.standins.replies import small_talk
from tests.standins.web import Site
from tests.standins.whatsapp_cloud import Meta

pytestmark = pytest.mark.slow

OPUS = "audio/ogg; codecs=opus"


def by_whatsapp(shop, meta, audio):
    meta.post(meta.message(ANA, "audio", meta.keep(audio, OPUS)))
    return eventually(lambda: meta.taken, seconds=300)[0].text


def by_turns(shop, meta, audio):
    with Site() as site:
        site.script(Raw(200, audio))
        said = {"input": {"parts": [{"type": "audio", "url": site.url, "mediaType": OPUS}]}, "deadlineMs": 120_000}
        return shop.http.post("/turns/whatsapp", json=turn() | said, timeout=120).json()["outputs"][0]["text"]


@pytest.mark.parametrize("send", [by_whatsapp, by_turns])
def test_a_voice_note_is_kept_and_its_words_reach_the_agent(loopback_server, provider, tmp_path, send):
    provider.script(small_talk("Claro!"))
    with Meta() as meta:
        shop = Shop(loopback_server, meta, tmp_path)
        shop.edit("name: Loja}", "name: Loja, locale: en-US}")  # The smallest Whisper hears a made voice best in it.
        shop.apply()
        audio = note("Good morning. I would like to book a table for tomorrow.")

        assert send(shop, meta, audio) == "Claro!"

    file, words = shop.conversation()["messages"][0]["parts"]
    assert ("tomorrow" in words["text"].lower(), words["transcript"]) == (True, True)
    assert words["text"] in provider.requests[0].user
    assert shop.http.get(file["url"]).content == audio
