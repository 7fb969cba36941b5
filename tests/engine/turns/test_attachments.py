from dataclasses import replace

import pytest

from atende_engine.channels import media
from atende_engine.conversations import attachments
from atende_engine.core.errors import NotFound
from atende_engine.core.language import say
from atende_engine.models.chat import ModelError, Picture
from atende_engine.models.profile import EMBEDDED, HOSTED
from atende_engine.models.speech.transcriber import AudioTooLong, SpeechNotInstalled
from atende_engine.privacy.people import Subject
from atende_engine.tenancy.customers import NewCustomer
from atende_engine.tenancy.speech import Speech
from tests.engine.knowledge.samples import at, pdf
from tests.engine.privacy.test_retention import keep
from tests.standins.providers import Raw
from tests.standins.replies import plan, small_talk

PNG = b"\x89PNG\r\n\x1a\n\x00the-pixels-of-a-receipt"
BILL = pdf(at(72, 700, "Fatura de Itaquaquecetuba. Total: R$ 482,10. Sim, confirmo."))


@pytest.fixture
def send(front, site):
    async def send(kind, content, *script, fields=(), **part):
        site.script(content if isinstance(content, Raw) else Raw(200, content))
        parts = [{"type": kind, "url": f"{site.url}/file"} | part]
        return await front.hear(None, *script, input={"parts": parts}, **dict(fields))

    return send


@pytest.fixture
def heard(monkeypatch):
    """What the speech model makes of the next voice notes."""
    results = []

    async def transcribe(*_):
        if isinstance(result := results.pop(0), Exception):
            raise result
        return result

    monkeypatch.setattr(Speech, "transcribe", transcribe)
    return results


async def first_parts(front):
    return (await front.record()).messages[0].parts


async def test_a_picture_is_kept_with_its_caption_and_still_seen_at_the_next_question(front, send):
    await front.open()
    reply = "Recebi seu comprovante de R$ 150."
    assert await send("image", PNG, small_talk(reply), caption="paguei", mediaType="image/jpeg") == reply
    await front.hear("de que banco é?", small_talk("Não dá para ler."))

    file, caption = await first_parts(front)
    assert (file["mediaType"], caption) == ("image/png", {"type": "text", "text": "paguei"})
    assert await front.engine.talk.attachments.content(front.customer.id, file["attachmentId"]) == PNG
    assert [prompt.pictures for prompt in front.model.prompts] == [(Picture("image/png", PNG),)] * 2


async def test_only_the_newest_pictures_are_shown_and_never_another_persons(front, send):
    await front.open()
    for number in range(5):
        await send("image", PNG + bytes([number]), small_talk("Vi."))
    await front.hear("oi", small_talk("Oi."), key="bia")
    hers, other = front.model.prompts[-2:]
    assert ([picture.content[-1] for picture in hers.pictures], other.pictures) == ([4, 3, 2, 1], ())


async def test_photos_as_large_as_whatsapp_allows_are_shown_while_one_request_has_room(front, send):
    await front.open()
    for number in range(3):
        await send("image", PNG.ljust(5 * 2**20, bytes([number])), small_talk("Vi."))
    await send("image", PNG.ljust(8 * 2**20), small_talk("Vi."))
    assert [picture.content[-1] for picture in front.model.prompts[-1].pictures] == [2, 1]


async def test_a_model_that_cannot_see_is_told_and_may_report_no_figure(front, send):
    await front.open()
    front.model.profile = replace(HOSTED, pictures=0)
    guess = small_talk("Recebi seu comprovante de R$ 150.")
    assert await send("image", PNG, guess, small_talk("Recebi a foto.")) == "Recebi a foto."
    assert not front.model.prompts[0].pictures
    assert "you cannot see it" in front.model.prompts[0].user


async def test_the_embedded_model_is_not_run_for_a_picture_alone(front, send):
    await front.open()
    front.model.profile = EMBEDDED
    assert await send("image", PNG) == say("text_only", "pt")


async def test_a_provider_that_refuses_a_picture_is_asked_again_without_it(front, send):
    await front.open()
    refusal = ModelError("refused the request", code="model_refused")
    assert await send("image", PNG, refusal, small_talk("Não consigo ver.")) == "Não consigo ver."
    assert [bool(prompt.pictures) for prompt in front.model.prompts] == [True, False]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (Raw(404), "unavailable"),
        (Raw(302, headers={"Location": "/other"}), "unavailable"),
        pytest.param(Raw(200, PNG, delay=60), "unavailable", marks=pytest.mark.slow),
        (Raw(200, bytes(attachments.MAX_BYTES + 1)), "too_large"),
    ],
    ids=["missing", "redirect", "slow", "large"],
)
async def test_a_file_that_cannot_be_fetched_leaves_a_trace_and_fails_nothing(front, send, site, reply, fault):
    await front.open()
    assert await send("image", reply, small_talk("Não chegou."), caption="olha", fields={"deadlineMs": 8000})
    assert (await first_parts(front))[0] == {"type": "media", "kind": "image", "fault": fault}
    assert len(site.requests) == 1


async def test_a_private_address_is_not_fetched(front, send, site):
    front.business.settings = {}
    await front.business.restart()
    await front.open()
    await send("image", PNG)
    assert (site.requests, (await first_parts(front))[0]["fault"]) == ([], "unavailable")


async def test_nothing_is_fetched_for_somebody_who_is_not_admitted(front, site):
    await front.open(channel={"allowlist": ["usr_bia"]})
    reply = await front.say(None, input={"parts": [{"type": "image", "url": site.url}]})
    assert (reply["status"], site.requests) == ("blocked", [])


async def test_one_conversation_cannot_fill_the_store(front, send, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_BYTES_A_DAY", len(PNG))
    await front.open()
    await send("image", PNG, small_talk("Vi."))
    assert await send("image", PNG) == say("file_too_large", "pt")
    front.clock.advance(hours=25)
    assert await send("image", PNG, small_talk("Vi.")) == "Vi."


async def test_a_pdf_bears_out_its_own_figures_only(front, send):
    await front.open()
    wrong, right = "O total é R$ 428,10.", "O total é R$ 482,10."
    assert await send("document", BILL, small_talk(wrong), small_talk(right), caption="quanto deu?") == right
    assert (await front.history())[0] == "quanto deu?"


async def test_a_document_is_no_yes(front, send):
    await front.open()
    await front.propose("note")
    await send("document", b"sim", small_talk("Recebi o arquivo."), mediaType="text/plain", filename="sim")
    assert front.effects == []


async def test_after_a_picture_even_a_change_to_their_own_lead_is_confirmed(front, send):
    await front.open()
    change = plan(("formFlowCrud", {"operation": "create", "collection": "leads", "data": {"name": "Bia"}}))
    assert await front.hear("sou a Bia", change, small_talk("Olá."), key="bia") == "Olá."
    await send("image", PNG, small_talk("Vi."))
    assert (await front.hear("sou a Bia", change)).endswith("Confirma?")


async def test_a_voice_note_is_their_own_words_and_marked_as_a_transcript(front, send, heard):
    await front.open()
    await front.propose("note")
    heard.append("Sim.")
    await send("audio", b"OggS", small_talk("Pronto."))
    file, words = (await front.record()).messages[2].parts
    assert (file["kind"], words) == ("audio", {"type": "text", "text": "Sim.", "transcript": True})
    assert front.effects == ["x"]


@pytest.mark.parametrize(("result", "text"), [("", "file_no_speech"), (AudioTooLong(), "file_audio_too_long")])
async def test_a_voice_note_that_gives_no_words_is_kept_and_politely_refused(front, send, heard, result, text):
    await front.open()
    heard.append(result)
    assert await send("audio", b"OggS") == say(text, "pt")
    assert "attachmentId" in (await first_parts(front))[0]


@pytest.mark.parametrize(
    ("faults", "is_heard"),
    [
        ([ModelError("down")] * 2, True),
        ([ModelError("down")] * 3, False),
        ([ModelError("slow", code="model_timeout")], False),
        ([SpeechNotInstalled()], False),
    ],
)
async def test_only_a_passing_outage_of_the_speech_model_is_waited_out(
    front, send, heard, monkeypatch, faults, is_heard
):
    monkeypatch.setattr(media, "SPEECH_WAITS", (0, 0))
    await front.open()
    heard += [*faults, "Bom dia."]
    front.model.script(*[small_talk("Olá!")] * is_heard)
    assert await send("audio", b"OggS") == ("Olá!" if is_heard else say("file_unreadable", "pt"))


@pytest.mark.slow
async def test_a_turn_does_not_wait_for_the_speech_model_past_its_deadline(front, send, heard):
    await front.open()
    heard += [ModelError("down"), "Bom dia."]
    assert await send("audio", b"OggS", fields={"deadlineMs": 4000}) == say("file_unreadable", "pt")


async def test_a_pdf_with_no_text_is_kept_and_the_person_is_asked_to_write(front, send):
    await front.open()
    assert await send("document", pdf("")) == say("file_unreadable", "pt")
    assert "attachmentId" in (await first_parts(front))[0]


async def test_a_file_and_a_place_are_found_in_the_platforms_own_details(front, site):
    await front.open()
    site.script(Raw(200, PNG))
    inbound = {"type": "image", "image": {"mediaUrl": site.url}, "location": {"lat": -23.5, "lng": "-46.6"}}
    await front.hear(None, small_talk("Vi."), input={"parts": [{"type": "image"}], "inbound": inbound})
    file, place = await first_parts(front)
    assert (file["size"], place) == (len(PNG), {"type": "location", "latitude": -23.5, "longitude": -46.6})
    assert "-46.6" in front.model.prompts[0].user


async def test_a_quoted_file_and_a_profile_photo_are_not_taken_as_sent(front, site):
    await front.open()
    inbound = {"quotedMessage": {"audio": {"url": site.url}}, "sender": {"photo": {"url": site.url}}}
    await front.hear(None, small_talk("Oi."), input={"parts": [{"type": "text", "text": "oi"}], "inbound": inbound})
    assert await first_parts(front) == [{"type": "text", "text": "oi"}]


async def test_an_agents_choices_are_kept(front):
    await front.open()
    await front.propose("note")
    assert [part["type"] for part in (await front.record()).messages[1].parts] == ["choices"]


async def test_an_erasure_leaves_nothing_of_a_file_that_the_export_had(front, send):
    await front.open()
    await send("document", BILL, small_talk("Recebi."))
    await send("image", PNG, small_talk("Vi."))
    privacy, subject = front.engine.privacy, Subject(contact="usr_ana")
    held = (await privacy.export.of(front.customer, subject)).attachments
    assert any("Itaquaquecetuba" in (file.text or "") for file in held)

    await privacy.erasure.erase(front.customer, subject)

    assert not await front.business.stored("SELECT id FROM attachments")
    stored = b"".join(path.read_bytes() for path in front.business.folder.glob("*") if path.is_file())
    assert b"Itaquaquecetuba" not in stored
    assert PNG not in stored


async def test_retention_removes_only_the_old_files(front, send):
    await front.open()
    await send("image", PNG, small_talk("Vi."))
    front.clock.advance(days=8)
    await send("image", PNG + b"new", small_talk("Vi."))
    await keep(front.business, 7)
    await front.engine.privacy.retention.sweep()
    assert [row["size"] for row in await front.business.stored("SELECT size FROM attachments")] == [len(PNG) + 3]


async def test_another_customer_cannot_have_a_file(front, send):
    await front.open()
    await send("image", PNG, small_talk("Vi."))
    other = await front.engine.tenancy.customers.create(NewCustomer(name="Outra"))
    for read in (front.engine.talk.attachments.get, front.engine.talk.attachments.content):
        with pytest.raises(NotFound):
            await read(other.id, (await first_parts(front))[0]["attachmentId"])


async def test_an_external_agent_gets_a_transcript_beside_the_voice_note(front, send, heard, site):
    await front.open(external={"url": site.url})
    heard.append("Quero marcar.")
    site.otherwise = Raw(200, {"status": "completed", "outputs": []})
    await send("audio", b"OggS")
    words, file = site.requests[-1].json["input"]["parts"]
    assert (words, file["type"]) == ({"type": "text", "text": "Quero marcar.", "transcript": True}, "audio")


async def test_a_router_classifies_a_transcript(front, send, heard):
    await front.route()
    heard.append("Quero marcar.")
    front.verdicts.append(("b", 0.9))
    assert await send("audio", b"OggS", small_talk("Claro.")) == "Claro."
    assert front.classified == ["Quero marcar."]


async def test_a_recording_that_is_sent_as_a_document_is_no_yes(front, send, heard):
    await front.open()
    await front.propose("note")
    heard.append("Sim.")
    await send("document", b"OggS", mediaType="audio/ogg")
    assert (front.effects, heard) == ([], ["Sim."])
