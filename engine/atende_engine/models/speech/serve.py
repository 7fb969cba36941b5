"""The child process that holds Whisper, and transcribes one piece of speech at a time."""

import os
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from atende_engine.core.types import Json
from atende_engine.models.embedded.child import model_threads, obey

_NICENESS = 10
_TEMPERATURES = (0.0, 0.2, 0.4)
"""Tried in turn while the text repeats itself or is unlikely. Higher ones cost time, and invent more."""


def load(order: Json) -> Any:
    # Imported here so that a missing system library reaches the parent as the cause.
    from faster_whisper import WhisperModel

    return WhisperModel(order["path"], device="cpu", compute_type="int8", cpu_threads=model_threads())


def transcribe(model: Any, request: Json) -> str:
    waveform = np.frombuffer(b64decode(request["samples"]), np.int16).astype(np.float32) / 2**15
    language = request["language"] if request["language"] in model.supported_languages else None
    segments, _ = model.transcribe(waveform, language, temperature=_TEMPERATURES, without_timestamps=True)
    return " ".join(segment.text.strip() for segment in segments)


if __name__ == "__main__":
    os.nice(_NICENESS)
    # Linux may share the processor between sessions first, and this process leads a session of its own.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(_NICENESS))
    obey(load, lambda _: "ready", transcribe)
