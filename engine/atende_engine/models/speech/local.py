"""Whisper on this machine."""

from atende_engine.models.chat import Meter
from atende_engine.models.speech.transcriber import Recording, SpeechNotInstalled

SPEECH_MODEL = "openai/whisper-small"


class LocalTranscriber:
    def __init__(self, model: str) -> None:
        self.name = f"local:{model}"

    async def transcribe(self, recording: Recording, meter: Meter) -> str:
        raise SpeechNotInstalled
