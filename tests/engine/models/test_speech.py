import asyncio
import io
import os
import subprocess
import wave
from base64 import urlsafe_b64decode
from contextlib import asynccontextmanager, suppress
from functools import cache

import av
import numpy as np
import psutil
import pytest
from huggingface_hub import constants
from structlog.testing import capture_logs

from atende_engine.core.settings import Settings
from atende_engine.engine import open_engine
from atende_engine.models.chat import ModelError
from atende_engine.models.speech import decoder, local
from atende_engine.models.speech.decode import decode
from atende_engine.models.speech.local import LocalTranscriber
from atende_engine.models.speech.places import FairPlaces
from atende_engine.models.speech.transcriber import AudioTooLong, AudioUnreadable, Recording, SpeechNotInstalled
from atende_engine.tenancy.customers import NewCustomer
from atende_engine.tenancy.usage import BudgetExceeded, Period
from tests.standins.providers import ProviderStandIn, Raw, gemini_reply

TINY = "openai/whisper-tiny"
RATE = 16_000
MORNING = "Good morning. I would like to book a table for tomorrow."
THANKS = "Thank you very much for your help."
slow = pytest.mark.slow


def encoded(samples, container="wav", codec="pcm_s16le", rate=RATE, layout="mono"):
    content = io.BytesIO()
    with av.open(content, "w", format=container) as file:
        stream = file.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples.astype(np.int16)[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        file.mux(stream.encode(frame) + stream.encode(None))
    return content.getvalue()


@cache
def spoken(text, voice="en-us"):
    wav = subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "--stdout", text], capture_output=True, check=True)
    return np.frombuffer(decode(wav.stdout, RATE, 600), np.int16)


def note(text, voice="en-us"):
    return encoded(spoken(text, voice), "ogg", "libopus", 48_000)


def tone(seconds):
    return 8000 * np.sin(np.arange(seconds * RATE) / 5)


def amr(seconds):
    """Frames of 20 ms at 12.2 kbit/s."""
    return b"#!AMR\n" + (b"\x3c" + bytes(31)) * 50 * seconds


def hear(whisper, audio, language="en", customer="a"):
    return whisper.transcribe(Recording(audio, language, customer), meter=None)


def whisper_processes():
    children = psutil.Process().children()
    return [each for each in children if each.status() != "zombie" and "speech.serve" in " ".join(each.cmdline())]


@pytest.fixture
async def whisper():
    transcriber = LocalTranscriber(TINY)
    yield transcriber
    await transcriber.close()
    assert not whisper_processes()


@pytest.mark.parametrize(
    "form",
    [
        ("ogg", "libopus", 48_000),
        ("mp3", "mp3", 44_100, "stereo"),
        ("adts", "aac", 44_100),
        ("mp4", "aac", 22_050),
        ("wav", "pcm_u8", 8000),
        ("webm", "libopus", 48_000),
        ("flac", "flac", 16_000),
    ],
)
def test_each_format_keeps_its_length_and_its_pitch(form):
    samples = np.frombuffer(decode(encoded(tone(2), *form), RATE, 600), np.int16)
    assert len(samples) / RATE == pytest.approx(2, abs=0.1)
    assert np.abs(np.fft.rfft(samples)).argmax() / len(samples) == pytest.approx(1 / (10 * np.pi), rel=0.01)


def test_amr_is_read():
    assert len(decode(amr(3), RATE, 600)) == 2 * RATE * 3


def test_joined_recordings_may_differ_in_their_rate():
    joined = encoded(tone(2), "adts", "aac", 44_100) + encoded(tone(2), "adts", "aac", 22_050)
    assert len(decode(joined, RATE, 600)) / 2 / RATE == pytest.approx(4, abs=0.3)


def test_the_limit_is_on_the_audio_and_not_on_what_the_header_claims():
    flac = bytearray(encoded(tone(5), "flac", "flac"))
    flac[22:26] = RATE.to_bytes(4)
    with av.open(io.BytesIO(flac)) as file:
        assert file.duration == av.time_base
    assert decode(bytes(flac), RATE, 4) is None
    assert decode(bytes(flac), RATE, 5)


async def test_a_customer_does_not_wait_behind_anothers_backlog():
    places, served = FairPlaces(total=1, each=1), []

    async def use(customer):
        async with places.take(customer):
            await asyncio.sleep(0)
            served.append(customer)

    await asyncio.gather(*map(use, "aaaabbc"))
    assert "".join(served) == "abcabaa"


async def test_without_the_extra_the_error_and_the_log_say_what_to_install(whisper, monkeypatch):
    monkeypatch.setattr(decoder, "find_spec", lambda _: None)
    with capture_logs() as logs, pytest.raises(SpeechNotInstalled, match=r"pip install '\.\[speech\]'"):
        await hear(whisper, amr(1))
    assert [line["event"] for line in logs] == ["speech.not_installed"]


@slow
async def test_more_than_ten_minutes_is_refused_without_the_model(whisper):
    with pytest.raises(AudioTooLong):
        await hear(whisper, amr(601))
    assert not whisper_processes()


@slow
@pytest.mark.parametrize(
    "content",
    [b"", b"%PDF-1.7 no sound", b"OggS" + bytes(500), amr(0), encoded(tone(1), "au", "pcm_s16be")],
    ids=["empty", "document", "damaged", "no samples", "another format"],
)
async def test_what_is_not_a_known_kind_of_audio_is_refused(whisper, content):
    with pytest.raises(AudioUnreadable):
        await hear(whisper, content)


@slow
@pytest.mark.parametrize("samples", [np.zeros(RATE * 5), np.random.default_rng(1).normal(0, 3000, RATE * 5), tone(5)])
async def test_silence_and_noise_give_no_words(whisper, samples):
    assert await hear(whisper, encoded(samples)) == ""


@slow
async def test_speech_is_written_in_the_given_language_at_a_low_priority(whisper):
    assert "tomorrow" in await hear(whisper, note(MORNING))
    assert "bom dia" in (await hear(whisper, note("Bom dia, como vai você?", "pt-br"), "pt")).lower()
    (process,) = whisper_processes()
    assert process.nice() > os.nice(0)


@slow
async def test_a_language_that_whisper_lacks_is_detected(whisper):
    assert "tomorrow" in await hear(whisper, note(MORNING), "gn")


@slow
async def test_a_long_note_is_heard_to_its_end_and_lets_a_short_one_pass(whisper):
    long = encoded(np.concatenate([*[spoken(MORNING)] * 24, np.zeros(3 * RATE), spoken(THANKS)]))
    first = asyncio.create_task(hear(whisper, long))
    while not whisper_processes() and not first.done():  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    assert "help" in await hear(whisper, note(THANKS), customer="b")
    assert not first.done()
    assert "help" in (await first)[-40:]


@slow
async def test_a_process_that_dies_or_hangs_is_replaced(whisper, monkeypatch):
    await hear(whisper, note(THANKS))
    whisper_processes()[0].kill()
    assert "tomorrow" in await hear(whisper, note(MORNING))

    (hung,) = whisper_processes()
    hung.suspend()
    monkeypatch.setattr(local, "STEP_SECONDS", 1)
    with suppress(ModelError):  # Its replacement may need more than a second too.
        await hear(whisper, note(THANKS))
    assert not hung.is_running()
    monkeypatch.undo()
    assert "help" in await hear(whisper, note(THANKS))


@slow
async def test_the_words_of_an_abandoned_note_never_go_to_the_next(whisper, monkeypatch):
    await hear(whisper, note(THANKS))
    (process,) = whisper_processes()
    process.suspend()
    with monkeypatch.context() as patch, pytest.raises(ModelError, match="in time"):  # noqa: PT012
        patch.setattr(local, "RECORDING_SECONDS", 4)
        await hear(whisper, note(MORNING))
    if process.is_running():
        process.resume()
    assert "help" in await hear(whisper, note(THANKS), customer="b")


@slow
async def test_an_idle_model_is_released_and_comes_back(whisper, monkeypatch):
    monkeypatch.setattr(local, "IDLE_SECONDS", 0.1)
    for _ in range(2):
        assert "help" in await hear(whisper, note(THANKS))
        async with asyncio.timeout(30):
            while whisper_processes():  # noqa: ASYNC110
                await asyncio.sleep(0.05)


@slow
async def test_a_conversion_that_was_cut_short_is_done_again(whisper, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path)
    partial = tmp_path / "atende/openai--whisper-tiny/int8.partial"
    partial.mkdir(parents=True)
    (partial / "tokenizer.json").write_text("{")
    assert "help" in await hear(whisper, note(THANKS))
    assert not partial.exists()


@slow
async def test_another_kind_of_model_is_named():
    transcriber = LocalTranscriber("HuggingFaceTB/SmolLM2-135M-Instruct")
    with pytest.raises(ModelError, match="not a Whisper model"):
        await transcriber.pull()


@pytest.fixture
def provider():
    with ProviderStandIn() as standin:
        yield standin


@asynccontextmanager
async def hosted(folder, provider, model, budget=None):
    """The chat model's gateway serves the speech model too."""
    name = model.partition(":")[0]
    settings = Settings(data_dir=folder, model=f"{name}:chat", model_base_url=provider.url, speech_model=model)
    async with open_engine(settings, {"OPENAI_API_KEY": "key", "GEMINI_API_KEY": "key"}) as engine:
        new = NewCustomer(name="Tienda", locale="es-MX", monthly_budget_usd=budget)
        yield engine.tenancy, await engine.tenancy.customers.create(new)


@slow
@pytest.mark.parametrize(
    ("model", "reply", "cost"),
    [
        ("openai:gpt-4o-transcribe", "Hola.", (100 * 6 + 20 * 10) / 1e6),
        ("openai:whisper-1", Raw(200, {"text": "Hola.", "usage": {"type": "duration", "seconds": 60}}), 0.006),
        (
            "google:gemini-2.5-flash",
            Raw(200, gemini_reply("Hola.\n", promptTokensDetails=[{"modality": "AUDIO", "tokenCount": 100}])),
            (100 * 0.3 + 20 * 2.5) / 1e6,
        ),
    ],
)
async def test_a_hosted_model_is_retried_counted_and_kept_within_the_budget(tmp_path, provider, model, reply, cost):
    provider.script(Raw(503, headers={"Retry-After": "0"}), reply)
    async with hosted(tmp_path, provider, model, budget=cost / 2) as (tenancy, customer):
        assert await tenancy.speech.transcribe(customer, encoded(np.zeros(RATE))) == ""
        assert await tenancy.speech.transcribe(customer, note(THANKS)) == "Hola."
        with pytest.raises(BudgetExceeded):
            await tenancy.speech.transcribe(customer, note(THANKS))
        (used,) = (await tenancy.spending.report(customer, Period()))["data"]
    assert (used["model"], used["calls"], used["cost_usd"]) == (model, 1, pytest.approx(cost))

    _, request = provider.requests
    if model.startswith("google"):
        assert '"es"' in request.system
        wav = urlsafe_b64decode(request.body["contents"][0]["parts"][0]["inlineData"]["data"])
    else:
        assert (request.body["language"], request.headers["authorization"]) == ("es", "Bearer key")
        wav = request.body["file"]
    with wave.open(io.BytesIO(wav)) as file:
        assert file.getnframes() / file.getframerate() == pytest.approx(len(spoken(THANKS)) / RATE, abs=0.5)


@slow
async def test_geminis_transcription_model_takes_a_language_in_place_of_a_prompt(tmp_path, provider):
    reply = gemini_reply("")
    reply["candidates"][0]["content"]["parts"] = [{"audioTranscription": {"text": "Hola."}}]
    provider.script(Raw(200, reply))
    async with hosted(tmp_path, provider, "google:gemini-3.5-transcribe") as (tenancy, customer):
        assert await tenancy.speech.transcribe(customer, note(THANKS)) == "Hola."
    assert list(provider.requests[0].body["generationConfig"]["audioTranscriptionConfig"].values()) == [["es"]]


@slow
async def test_a_transcript_that_was_cut_off_is_paid_for_and_not_used(tmp_path, provider):
    provider.script(Raw(200, gemini_reply("Quiero cancelar", "MAX_TOKENS")))
    async with hosted(tmp_path, provider, "google:gemini-2.5-flash") as (tenancy, customer):
        with pytest.raises(ModelError, match="no whole transcript"):
            await tenancy.speech.transcribe(customer, note(THANKS))
        assert (await tenancy.spending.report(customer, Period()))["totals"]["output_tokens"] == 20
