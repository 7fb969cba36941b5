"""Fits the local classifier's `CALIBRATION` on a folder's `routing/`, and scores it on tasks left out of the fit."""

import argparse
import asyncio
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from atende_engine.models.embedded.embedder import EmbeddedEmbedder
from atende_engine.models.embedder import Vectors
from atende_engine.routing.local.classifier import BACKGROUND, Embedded, IntentScores, LocalClassifier, embeddable
from atende_engine.routing.local.confidence import LIKELY, SURE, Calibration, choose, options
from benchmarks.routing import Case, Figures, Task, mean, read_tasks, score, show

REJECTED = 0.90
PRECISION = 0.97
SMALL_ROUTERS = list(product((1, 2, 3, 6), (0, 1, 3, 10))) * 2
"""Members, and examples of each."""
SMALL_WEIGHT = 0.15
NEWTON_STEPS = 12


class Trial(NamedTuple):
    task: Task
    evidence: list[IntentScores]

    def figures(self, calibration: Calibration) -> Figures:
        choices = (choose(evidence, calibration) for evidence in self.evidence)
        return score(self.task, [(self.task.members[best].intent_name, confidence) for best, confidence in choices])


def small_routers(task: Task) -> Iterator[Task]:
    """Routers cut from the task, so that the weights also suit few members and few examples."""
    random = Random(0)
    for size, examples in SMALL_ROUTERS:
        members = [
            member.model_copy(update={"examples": member.examples[:examples]})
            for member in random.sample(task.members, min(size, len(task.members)))
        ]
        names = {member.intent_name for member in members}
        inside = [case for case in task.cases if case.intent in names]
        outside = [Case(text=case.text, intent=None) for case in task.cases if case.intent not in names]
        yield Task(members=members, cases=inside + random.sample(outside, len(inside) // 4))


def trial(task: Task, vectors: dict[str, Vectors]) -> Trial:
    def embedded(texts: Sequence[str]) -> Embedded:
        return Embedded(texts, np.array([vectors[text] for text in texts]))

    classifier = LocalClassifier([embedded(intent.texts) for intent in task.intents], embedded(BACKGROUND))
    return Trial(task, [classifier.weigh(case.text, vectors[case.text]) for case in task.cases])


def fit_weights(trials: Sequence[tuple[Trial, float]]) -> tuple[float, ...]:
    """The weights under which the true options are most likely: a conditional logit, by Newton's method."""
    problems = []
    for (task, evidence), importance in trials:
        names = [*(member.intent_name for member in task.members), None]
        truth = [names.index(case.intent) for case in task.cases]
        problems.append((np.array([options(each) for each in evidence]), truth, importance))
    weights = np.zeros(problems[0][0].shape[-1])
    for _ in range(NEWTON_STEPS):
        gradient, curvature = np.zeros_like(weights), np.zeros((len(weights), len(weights)))
        for rows, truth, importance in problems:
            odds = np.exp(rows @ weights)[..., None]
            chances = odds / odds.sum(axis=1, keepdims=True)
            centred = rows - (chances * rows).sum(axis=1, keepdims=True)
            gradient += importance * centred[np.arange(len(truth)), truth].sum(axis=0)
            curvature += importance * np.einsum("cof,cog->fg", chances * centred, centred)
        weights += np.linalg.solve(curvature, gradient)
    return tuple(weights.round(2).tolist())


def fit(whole: Sequence[Trial], small: Sequence[Trial]) -> Calibration:
    """Each threshold is put at the lowest probability that keeps its promise on the whole tasks."""
    weights = fit_weights([(each, 1.0) for each in whole] + [(each, SMALL_WEIGHT) for each in small])

    def figures(likely: float, sure: float) -> Figures:
        return mean([each.figures(Calibration(weights, likely, sure)) for each in whole])

    likely = next(step / 100 for step in range(50, 85) if figures(step / 100, SURE).rejected > REJECTED)
    sure = next(step / 100 for step in range(85, 100) if figures(LIKELY, step / 100).precision > PRECISION)
    return Calibration(weights, likely, sure)


async def embed(tasks: Sequence[Task]) -> dict[str, Vectors]:
    taught = (text for task in tasks for intent in task.intents for text in intent.texts)
    texts = sorted({*BACKGROUND, *taught, *(case.text for task in tasks for case in task.cases)})
    embedder = EmbeddedEmbedder()
    try:
        return dict(zip(texts, await embedder.embed([embeddable(text) for text in texts]), strict=True))
    finally:
        await embedder.close()


def calibrate(tasks: dict[str, Task], vectors: dict[str, Vectors]) -> None:
    whole = {name: trial(task, vectors) for name, task in tasks.items()}
    small = {name: [trial(router, vectors) for router in small_routers(task)] for name, task in tasks.items()}

    def fit_on(names: Sequence[str]) -> Calibration:
        return fit([whole[name] for name in names], [each for name in names for each in small[name]])

    left_out = {name: whole[name].figures(fit_on([other for other in tasks if other != name])) for name in tasks}
    show({**left_out, "mean, each left out": mean(list(left_out.values()))})
    print(fit_on(list(tasks)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    tasks = read_tasks(parser.parse_args().folder)
    calibrate(tasks, asyncio.run(embed(list(tasks.values()))))
