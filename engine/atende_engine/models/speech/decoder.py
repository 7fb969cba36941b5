"""Gets the speech out of an audio file. Each file has a process of its own, so none can stall or crash the server."""

import json
from importlib.util import find_spec
from itertools import pairwise

import structlog

from atende_engine.core.subprocess import run_python
from atende_engine.models.chat import ModelError
from atende_engine.models.speech.places import FairPlaces
from atende_engine.models.speech.transcriber import (
    MAX_MINUTES,
    AudioTooLong,
    AudioUnreadable,
    Recording,
    SpeechNotInstalled,
)

SAMPLE_RATE = 16_000
_SECONDS = 120
# Threads of numpy reserve address space by the core, and the child's is limited.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}

log = structlog.get_logger()


def is_installed() -> bool:
    return find_spec("faster_whisper") is not None


class Decoder:
    def __init__(self, piece_seconds: int) -> None:
        order = {"rate": SAMPLE_RATE, "max_seconds": MAX_MINUTES * 60, "piece_seconds": piece_seconds}
        self._arguments = ["-P", "-m", f"{__package__}.decode", json.dumps(order)]
        self._places = FairPlaces(total=2, each=2)

    async def pieces(self, recording: Recording) -> list[bytes]:
        """The speech as 16-bit mono samples, cut at pauses. Silence and noise give no piece."""
        if not is_installed():
            missing = SpeechNotInstalled()
            log.error("speech.not_installed", advice=missing.message)
            raise missing
        try:
            async with self._places.take(recording.customer_id):
                status, output = await run_python(self._arguments, _ENVIRONMENT, [recording.audio], _SECONDS)
        except TimeoutError:
            raise ModelError(f"the audio was not decoded in {_SECONDS} s", code="model_timeout") from None
        except OSError as error:
            raise ModelError(f"could not decode the audio: {error.strerror}") from None
        if status:  # The same file would most likely end the next one too.
            raise ModelError(f"could not decode the audio: its process ended with status {status}", is_lasting=True)
        start = output.index(b"\n") + 1
        match json.loads(output[:start]):
            case "too_long":
                raise AudioTooLong
            case "unreadable":
                raise AudioUnreadable
            case offsets:
                return [output[start + first : start + last] for first, last in pairwise(offsets)]
