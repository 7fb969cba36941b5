"""The local classifier beside semantic-router: `python -m benchmarks.routing FOLDER`, on the folder's `routing/`."""

import argparse
import asyncio
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from atende_engine.models.embedded.embedder import EmbeddedEmbedder
from atende_engine.models.embedder import Embedder, Vectors
from atende_engine.routing.local.classifier import Intent, Intents, embeddable
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.routing.local.confidence import LIKELY, SURE

HEADINGS = ("top-1", f"right at {LIKELY}", f"rejected at {LIKELY}", f"precision at {SURE}", f"share at {SURE}")

Answers = list[tuple[str, float]]
"""For each case, an intent's name and the confidence in it."""


class Member(BaseModel):
    intent_name: str
    intent_description: str
    examples: tuple[str, ...]


class Case(BaseModel):
    text: str
    intent: str | None


class Task(BaseModel):
    members: list[Member]
    cases: list[Case]

    @property
    def intents(self) -> Intents:
        return tuple(Intent(each.intent_name, each.intent_description, each.examples) for each in self.members)


class Figures(NamedTuple):
    top_1: float
    right: float
    rejected: float
    precision: float
    share: float


class Recorder:
    """Keeps every vector, so that the peer is given the very same ones."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self.vectors: dict[str, Vectors] = {}

    async def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = await self._embedder.embed(texts)
        self.vectors.update(zip(texts, vectors, strict=True))
        return vectors


def read_tasks(folder: Path) -> dict[str, Task]:
    files = sorted(file for file in (folder / "routing").iterdir() if file.suffix == ".json")
    return {file.stem: Task.model_validate_json(file.read_bytes()) for file in files}


def score(task: Task, answers: Answers) -> Figures:
    """An answer to an out-of-scope case is wrong. Precision is 0 where nothing reaches `SURE`."""
    in_scope = np.array([case.intent is not None for case in task.cases])
    right = np.array([case.intent == name for case, (name, _) in zip(task.cases, answers, strict=True)])
    confidence = np.array([confidence for _, confidence in answers])
    likely, sure = confidence >= LIKELY, confidence >= SURE
    return Figures(
        top_1=right[in_scope].mean(),
        right=(right & likely)[in_scope].mean(),
        rejected=1 - likely[~in_scope].mean(),
        precision=right[sure].sum() / max(sure.sum(), 1),
        share=sure.mean(),
    )


def mean(figures: Sequence[Figures]) -> Figures:
    return Figures(*map(fmean, zip(*figures, strict=True)))


def show(rows: dict[str, Figures]) -> None:
    print(" " * 24 + "".join(f"{heading:>19}" for heading in HEADINGS))
    for name, figures in rows.items():
        print(f"{name:<24}" + "".join(f"{figure:>19.1%}" for figure in figures))


async def atende(task: Task, embedder: Embedder) -> tuple[Answers, float]:
    """The answers, and their time over that of embedding the same texts, measured in turns."""
    classifiers, intents = LocalClassifiers(embedder), task.intents
    await classifiers.classify(intents, "warm up")
    answers, embedding, classifying = [], 0.0, 0.0
    for case in task.cases:
        start = perf_counter()
        answers.append(await classifiers.classify(intents, case.text))
        middle = perf_counter()
        await embedder.embed([embeddable(case.text)])
        classifying += middle - start
        embedding += perf_counter() - middle
    return answers, classifying / embedding


def semantic_router(task: Task, vectors: dict[str, Vectors], python: Path) -> Answers:
    job = {
        "routes": {intent.name: [embeddable(text) for text in intent.texts] for intent in task.intents},
        "texts": [embeddable(case.text) for case in task.cases],
        "vectors": {text: vector.tolist() for text, vector in vectors.items()},
    }
    command: list[str | Path] = [python, "-I", Path(__file__).with_name("semantic_router_side.py")]
    output = subprocess.check_output(command, input=json.dumps(job), text=True, timeout=600)
    return [(name, confidence) for name, confidence in json.loads(output)]


async def compare(tasks: dict[str, Task], peer_python: Path) -> None:
    ours, theirs, costs = {}, [], []
    embedder = EmbeddedEmbedder()
    try:
        for name, task in tasks.items():
            recorder = Recorder(embedder)
            answers, cost = await atende(task, recorder)
            ours[name] = score(task, answers)
            costs.append(cost)
            theirs.append(score(task, semantic_router(task, recorder.vectors, peer_python)))
    finally:
        await embedder.close()
    show({**ours, "mean, atende": mean(list(ours.values())), "mean, semantic-router": mean(theirs)})
    print(f"A classification costs {fmean(costs):.2f} times its embedding ({max(costs):.2f} in the worst task)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python that has semantic-router")
    arguments = parser.parse_args()
    asyncio.run(compare(read_tasks(arguments.folder), arguments.peer_python))
