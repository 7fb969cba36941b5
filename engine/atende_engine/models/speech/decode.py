"""The child process that decodes one audio file and finds the speech in it.

It answers with a line of JSON, which is a fault's name or the offsets of the pieces, and then with their samples.
"""

import io
import json
import os
import resource
import sys
from collections.abc import Iterator
from itertools import accumulate, groupby

import av
import numpy as np

# FFmpeg reads hundreds of formats, among them playlists that name other files and addresses.
_ALLOWED = {"format_whitelist": "ogg,mp3,aac,mp4,amr,wav,webm,flac", "protocol_whitelist": "none"}
_MAX_BAD_PACKETS = 3
"""A tag or a cut at the end of a file is harmless. With more damage, missing words could change the meaning."""
_ENCODER_PADDING_SECONDS = 0.5
_MAX_MEMORY_BYTES = 2**31
_MAX_CPU_SECONDS = 60


def decode(audio: bytes, rate: int, max_seconds: int) -> bytearray | None:
    """None as soon as there is too much. The samples are counted, since a header may claim any length."""
    samples, most = bytearray(), 2 * rate * (max_seconds + _ENCODER_PADDING_SECONDS)
    for frame in _resampled(_frames(audio), rate):
        samples += memoryview(frame.planes[0])[: 2 * frame.samples]
        if len(samples) > most:
            return None
    if not samples:
        raise ValueError("no samples")
    return samples


def _frames(audio: bytes) -> Iterator[av.AudioFrame]:
    bad_packets = 0
    with av.open(io.BytesIO(audio), "r", container_options=_ALLOWED, metadata_errors="ignore") as file:
        for packet in file.demux(file.streams.audio[0]):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                bad_packets += 1
                if bad_packets > _MAX_BAD_PACKETS:
                    raise


def _resampled(frames: Iterator[av.AudioFrame], rate: int) -> Iterator[av.AudioFrame]:
    # Recordings that were joined may differ in their format, and a resampler takes only one.
    for _, alike in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
        resampler = av.AudioResampler("s16", "mono", rate)
        for frame in alike:
            yield from resampler.resample(frame)
        yield from resampler.resample(None)


def speech_in(samples: bytearray, rate: int, piece_seconds: int) -> list[bytearray]:
    """Speech models invent words for silence and noise, so they are given neither."""
    # Imported here so that a refusal does not wait for it.
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    waveform = np.frombuffer(samples, np.int16).astype(np.float32) / 2**15
    pieces: list[bytearray] = []
    for span in get_speech_timestamps(waveform, VadOptions(max_speech_duration_s=piece_seconds), rate):
        speech = samples[2 * span["start"] : 2 * span["end"]]
        if pieces and len(pieces[-1]) + len(speech) <= 2 * rate * piece_seconds:
            pieces[-1] += speech
        else:
            pieces.append(speech)
    return pieces


def answer(rate: int, max_seconds: int, piece_seconds: int) -> tuple[str | list[int], list[bytearray]]:
    try:
        samples = decode(sys.stdin.buffer.read(), rate, max_seconds)
    except (av.FFmpegError, ValueError, IndexError, OSError, MemoryError):
        return "unreadable", []
    if samples is None:
        return "too_long", []
    pieces = speech_in(samples, rate, piece_seconds)
    return [0, *accumulate(map(len, pieces))], pieces


if __name__ == "__main__":
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (_MAX_CPU_SECONDS, _MAX_CPU_SECONDS))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    head, found = answer(**json.loads(sys.argv[1]))
    sys.stdout.buffer.writelines([json.dumps(head).encode(), b"\n", *found])
