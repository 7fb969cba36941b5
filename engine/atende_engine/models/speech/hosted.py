"""A speech model of Google or OpenAI."""

import asyncio
import io
import wave
from typing import Protocol

import httpx2

from atende_engine.models.chat import UNREPORTED, Meter, ModelError
from atende_engine.models.hosted.chat import TIMEOUT_SECONDS
from atende_engine.models.hosted.http import http_client
from atende_engine.models.hosted.providers import Endpoint, hosted_profile
from atende_engine.models.hosted.retries import retried
from atende_engine.models.hosted.wire import WireReply, priced
from atende_engine.models.speech.decoder import SAMPLE_RATE, Decoder
from atende_engine.models.speech.transcriber import Recording

SPEECH_PROVIDERS = ("google", "openai")
_PIECE_SECONDS = 120
"""Under 4 MB, well within what the providers take in one request."""


class SpeechWire(Protocol):
    async def transcribe(self, wav: bytes, language: str) -> WireReply:
        """One attempt."""


class HostedTranscriber:
    def __init__(self, endpoint: Endpoint, timeout_seconds: float | None = None) -> None:
        self.name = endpoint.name
        self._endpoint = endpoint
        self._timeout = timeout_seconds or TIMEOUT_SECONDS
        self._decoder = Decoder(_PIECE_SECONDS)

    async def transcribe(self, recording: Recording, meter: Meter) -> str:
        if not (pieces := await self._decoder.pieces(recording)):
            return ""
        wire, http = await asyncio.to_thread(self._open)
        async with http:
            texts = [await self._hear(wire, _wav(piece), recording.language, meter) for piece in pieces]
        return " ".join(filter(None, texts))

    async def _hear(self, wire: SpeechWire, wav: bytes, language: str, meter: Meter) -> str:
        async with meter() as spend:
            reply = await retried(lambda: wire.transcribe(wav, language), self._endpoint, "", self._timeout)
            usage = await asyncio.to_thread(priced, [reply.tokens], self._endpoint) if reply.tokens else UNREPORTED
            if reply.finish != "done":
                code = "model_refused" if reply.finish == "refused" else "model_bad_reply"
                raise ModelError(f"{self.name} gave no whole transcript", code=code, usage=usage)
            spend(usage)
        return reply.text.strip()

    def _open(self) -> tuple[SpeechWire, httpx2.AsyncClient]:
        """In a thread, since an SDK takes about a second to import."""
        endpoint, http = self._endpoint, http_client(self._endpoint, None)
        profile = hosted_profile(endpoint.provider, endpoint.model, None)
        if endpoint.provider.wire == "gemini":
            from atende_engine.models.hosted.gemini_wire import GeminiWire

            return GeminiWire(endpoint, profile, http), http
        from atende_engine.models.hosted.openai_wire import OpenAIWire

        return OpenAIWire(endpoint, profile, http), http


def _wav(samples: bytes) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(SAMPLE_RATE)
        file.writeframes(samples)
    return content.getvalue()
