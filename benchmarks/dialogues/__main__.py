"""Replay a folder's `dialogues.json` through the engine: `python -m benchmarks.dialogues FOLDER`."""

import argparse
import asyncio
import logging
from collections.abc import Iterator
from pathlib import Path

import structlog

from benchmarks.dialogues.player import open_player
from benchmarks.dialogues.recording import Recording
from benchmarks.dialogues.scoring import Ratio, Score, score_replay


def report(score: Score) -> Iterator[str]:
    yield from score.notes
    yield "A test of the engine, with a stand-in that repeats a recorded model. It is not a tau-bench score."
    yield _at_least("dialogues carried", score.carried, 0.95)
    yield _at_least("replies unchanged", score.unchanged, 0.95)
    yield _at_least("made-up amounts stopped", score.stopped, 0.9)
    yield "In the dialogues that were carried:"
    yield _at_most("model calls", score.model_calls, "recorded", 1.1)
    yield _at_most("questions added", score.questions, "rounds that write", 1)


def _at_least(name: str, ratio: Ratio, target: float) -> str:
    if not ratio.of:
        return f"{name:<25}nothing to measure"
    share = ratio.count / ratio.of
    return _line(name, f"{ratio.count} of {ratio.of} ({share:.1%})", f"{target:.0%} or more", share >= target)


def _at_most(name: str, ratio: Ratio, unit: str, target: float) -> str:
    if not (ratio.count or ratio.of):
        return f"{name:<25}nothing to measure"
    times = f" ({ratio.count / ratio.of:.2f}x)" if ratio.of else ""
    figures = f"{ratio.count} for {ratio.of} {unit}{times}"
    return _line(name, figures, f"{target}x at most", ratio.count <= target * ratio.of)


def _line(name: str, figures: str, target: str, is_met: bool) -> str:
    return f"{name:<25}{figures:<40}target {target}: {'met' if is_met else 'MISSED'}"


async def evaluate(recording: Recording, seed: int) -> None:
    async with open_player(recording) as player:
        print("\n".join(report(await score_replay(player, seed))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="picks the amounts that are made up")
    options = parser.parse_args()
    if not (file := options.folder / "dialogues.json").is_file():
        parser.error(f"{options.folder} has no dialogues.json")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    asyncio.run(evaluate(Recording.model_validate_json(file.read_bytes()), options.seed))
