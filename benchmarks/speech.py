"""The word error rate and the speed of the configured speech model, on DATA/speech: NAME.ogg with its NAME.txt."""

import argparse
import asyncio
import os
import re
import resource
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from atende_engine.core.settings import Settings
from atende_engine.models.chat import Spend
from atende_engine.models.registry import open_models
from atende_engine.models.speech.decode import decode
from atende_engine.models.speech.decoder import SAMPLE_RATE
from atende_engine.models.speech.local import LocalTranscriber
from atende_engine.models.speech.transcriber import MAX_MINUTES, Recording


def words(text: str) -> list[str]:
    """Case and punctuation are ignored. Accents count, and so does a number that is written in another way."""
    return re.findall(r"\w+", text.lower())


def word_errors(said: Sequence[str], heard: Sequence[str]) -> int:
    """The fewest words to replace, drop or add."""
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(said, 1):
        above, costs = costs, [row]
        for column, guess in enumerate(heard):
            costs.append(min(above[column] + (word != guess), above[column + 1] + 1, costs[-1] + 1))
    return costs[-1]


@asynccontextmanager
async def unmetered() -> AsyncIterator[Spend]:
    yield lambda _: None


def cpu_seconds() -> float:
    """Of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


async def score(clips: Sequence[Path], language: str) -> None:
    errors, total, audio_seconds, seconds = 0, 0, 0.0, 0.0
    async with open_models(Settings(), os.environ) as models:
        if isinstance(models.transcriber, LocalTranscriber):
            await models.transcriber.pull()
        cpu_before = cpu_seconds()
        for clip in clips:
            audio, said = clip.read_bytes(), words(clip.with_suffix(".txt").read_text(encoding="utf-8"))
            length = len(decode(audio, SAMPLE_RATE, MAX_MINUTES * 60) or b"") / 2 / SAMPLE_RATE
            began = time.monotonic()
            heard = await models.transcriber.transcribe(Recording(audio, language, "benchmark"), unmetered)
            took, wrong = time.monotonic() - began, word_errors(said, words(heard))
            print(f"{clip.name}: {wrong} errors in {len(said)} words, {took:.1f} s for {length:.1f} s of audio")
            errors, total = errors + wrong, total + len(said)
            audio_seconds, seconds = audio_seconds + length, seconds + took
    print(f"{models.transcriber.name}: word error rate {errors / total:.1%} ({errors} of {total})")
    print(
        f"{audio_seconds:.1f} s of audio took {seconds:.1f} s ({audio_seconds / seconds:.2f} times real time)"
        f" and {cpu_seconds() - cpu_before:.1f} CPU seconds, with decoding and one load of the model"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--language", default="pt")
    arguments = parser.parse_args()
    if not (found := sorted(arguments.folder.glob("speech/*.ogg"))):
        parser.error(f"there is no clip in {arguments.folder / 'speech'}")
    asyncio.run(score(found, arguments.language))
