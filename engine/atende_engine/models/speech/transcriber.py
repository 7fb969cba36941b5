"""What the engine asks of a speech model."""

from dataclasses import dataclass
from typing import Protocol

from atende_engine.core.errors import Invalid, TooLarge
from atende_engine.models.chat import Meter, ModelError

MAX_MINUTES = 10


@dataclass(frozen=True)
class Recording:
    audio: bytes
    """The file as it was received. Its format is found from its content."""
    language: str
    """An ISO 639 code, such as `pt`."""
    customer_id: str


class AudioTooLong(TooLarge):
    code = "audio_too_long"

    def __init__(self) -> None:
        super().__init__(f"the audio is longer than {MAX_MINUTES} minutes")


class AudioUnreadable(Invalid):
    code = "audio_unreadable"

    def __init__(self) -> None:
        super().__init__("the file is damaged, or is not audio in Ogg, MP3, AAC, MP4, AMR, WAV, WebM or FLAC")


class SpeechNotInstalled(ModelError):
    code = "speech_not_installed"

    def __init__(self) -> None:
        super().__init__("voice notes need the extra `speech`: run pip install '.[speech]' in atende's folder")
        self.is_lasting = True


class Transcriber(Protocol):
    @property
    def name(self) -> str:
        """`provider:model`."""

    async def transcribe(self, recording: Recording, meter: Meter) -> str:
        """The words, or "" if nobody speaks. A call that is paid for goes through `meter`.

        It always ends, but may take minutes. Raises `AudioTooLong`, `AudioUnreadable` or `ModelError`.
        """
