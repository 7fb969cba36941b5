"""Scores the shapes of plans against a request, and keeps the few that the model may choose from."""

import asyncio
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise, takewhile
from typing import NamedTuple
from zlib import crc32

import numpy as np
from cachetools import LRUCache

from atende_engine.actions.action import is_tool
from atende_engine.actions.builtin.replies import interrupt_for_input, respond_to_user
from atende_engine.core.types import Json
from atende_engine.core.words import words
from atende_engine.dates.resolver import likely_language, mentions
from atende_engine.models.embedder import Embedder, Vectors
from atende_engine.models.ridge import Floats, fit, kernel, letter_grams, rarity
from atende_engine.planning.examples.examples import CHOICES, Example, Shape
from atende_engine.runs.task import Step, Task

EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w")
PHONE = re.compile(r"\+?\(?\d(?:[ ().-]{0,2}\d){7,}")

_MAX_CHARACTERS = 500
_ANY_DAY = datetime(2026, 1, 1, tzinfo=UTC)
_BUCKETS = 4096
_SPELLING_SHARE = 0.35
_KEPT_INDEXES = 8
_KEPT_VECTORS = 4096

MAX_SHAPES = 3
MARGIN = 0.3
"""How far below the best a shape may score and still be offered, as a share of the best's score."""
RESUMING = 0.5
"""Added to a shape that goes on with the step that stopped to ask."""


class ExampleMatch(NamedTuple):
    score: float
    """Its shape's: near 1 for a sure one, and near 0 for one that does not fit."""
    likeness: float
    example: Example


class _Scorer:
    def __init__(self, texts: Sequence[str], vectors: Vectors, shapes: Sequence[Shape]) -> None:
        present = np.array([_features(text) for text in texts])
        self._rarity = rarity(present.sum(axis=0), len(texts))
        self._spellings, self._vectors = self._weighted(present), vectors
        self._shapes = list(dict.fromkeys(shapes))
        targets = np.eye(len(self._shapes))[[self._shapes.index(shape) for shape in shapes]]
        self._coefficients, _ = fit(self._kernel(present, vectors), targets)

    def weigh(self, text: str, vector: Vectors) -> tuple[dict[Shape, float], list[float]]:
        """Each shape's score, and each text's likeness."""
        [likeness] = self._kernel(_features(text)[None], vector[None])
        return dict(zip(self._shapes, (likeness @ self._coefficients).tolist(), strict=True)), likeness.tolist()

    def _weighted(self, present: Vectors) -> Vectors:
        weighted = present * self._rarity
        return np.asarray(weighted / np.linalg.norm(weighted, axis=1, keepdims=True), np.float32)

    def _kernel(self, present: Vectors, vectors: Vectors) -> Floats:
        return kernel(vectors @ self._vectors.T, self._weighted(present) @ self._spellings.T, _SPELLING_SHARE)


class ExampleFinder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: LRUCache[str, Vectors] = LRUCache(_KEPT_VECTORS)
        self._indexes: LRUCache[tuple[tuple[str, Shape], ...], _Scorer] = LRUCache(_KEPT_INDEXES)
        self._learning = asyncio.Lock()

    async def matches(self, request: str, examples: Sequence[Example]) -> list[ExampleMatch]:
        """One for each wording of each example."""
        index = await self._index(tuple((text, each.shape) for each in examples for text in each.wordings))
        text = await asyncio.to_thread(_masked, request)
        [vector] = await self._embedder.embed([text])
        scores, likenesses = await asyncio.to_thread(index.weigh, text, vector)
        owners = [each for each in examples for _ in each.wordings]
        return [
            ExampleMatch(scores[each.shape], likeness, each) for each, likeness in zip(owners, likenesses, strict=True)
        ]

    async def _index(self, taught: tuple[tuple[str, Shape], ...]) -> _Scorer:
        if index := self._indexes.get(taught):
            return index
        async with self._learning:
            if taught not in self._indexes:
                texts = await asyncio.to_thread(lambda: [_masked(text) for text, _ in taught])
                known = {text: self._vectors[text] for text in texts if text in self._vectors}
                new = [text for text in dict.fromkeys(texts) if text not in known]
                known.update(zip(new, await self._embedder.embed(new), strict=True))
                self._vectors.update(known)
                vectors = np.array([known[text] for text in texts])
                self._indexes[taught] = await asyncio.to_thread(_Scorer, texts, vectors, [shape for _, shape in taught])
            return self._indexes[taught]


def _masked(text: str) -> str:
    """That a request holds an address, a number or a date bears on its plan; which one it is does not."""
    text = PHONE.sub("5550-0000", EMAIL.sub("x@mail", text[:_MAX_CHARACTERS]))
    for mention in mentions(text, _ANY_DAY, likely_language(text, "pt")):
        text = text.replace(mention.text, "amanhã", 1)
    return re.sub(r"(?<![\d-])\d{3,}(?![\d-])", "1234", text).lower()


def _features(text: str) -> Vectors:
    """Which words, pairs of words and runs of letters it has, hashed."""
    said = ["^", *words(text)]
    features = [*(f" {word} " for word in said), *map(" ".join, pairwise(said)), *letter_grams(said, (3, 4))]
    present = np.zeros(_BUCKETS, np.float32)
    present[[crc32(each.encode()) % _BUCKETS for each in features]] = 1
    return present


async def shortlist(
    finder: ExampleFinder,
    examples: Sequence[Example],
    task: Task,
    finished: Sequence[Step],
    known: str,
    *,
    for_end_user: bool,
) -> list[Example]:
    """The likest example of each of the best shapes, the best first. `known` is what else may hold a value."""
    matches = await finder.matches(task.own_words, examples)
    if task.exchanges:
        dropped = _dropped(finished)
        matches = [each._replace(score=each.score + RESUMING * _resumes(each.example, dropped)) for each in matches]
        # The reply may be no answer at all, but a change of mind or a call for a person.
        for match in await finder.matches(task.exchanges[-1].answer, examples):
            if match.example.actions == {respond_to_user.name}:
                matches.append(match._replace(score=match.score * (1 + RESUMING)))

    lacking = _lacking(f"{task.own_words}\n{known}"[:10_000], for_end_user=for_end_user)
    best: dict[Shape, ExampleMatch] = {}
    for match in sorted(matches, key=lambda match: (-match.score, -match.likeness)):
        example = match.example
        is_fillable = lacking.isdisjoint(
            name for move in example.shape if not is_tool(move.action) for name in move.open
        )
        asks_again = has_just_asked(finished) and interrupt_for_input.name in example.actions
        if is_fillable and not asks_again and (task.exchanges or not example.then):
            best.setdefault(example.shape, match)
    ranked = list(best.values())[:MAX_SHAPES]
    return [match.example for match in ranked if match.score >= ranked[0].score - MARGIN * abs(ranked[0].score)]


def has_just_asked(finished: Sequence[Step]) -> bool:
    return bool(finished) and finished[-1].speech == "question"


def _dropped(finished: Sequence[Step]) -> list[Step]:
    """The work that the last plan had left, if one of its actions stopped to ask. Its answer was skipped last."""
    if not finished or finished[-1].status != "skipped":
        return []
    return list(takewhile(lambda step: step.status == "skipped" and step.speech != "answer", finished[-2::-1]))


def _resumes(example: Example, dropped: Sequence[Step]) -> bool:
    def kind(action: str, params: Json) -> list[object]:
        return [action, *map(params.get, CHOICES)]

    kinds = [kind(action, params) for step in example.steps for action, params in step.items()]
    return bool(dropped) and all(kind(step.action, step.params) in kinds for step in dropped)


def _lacking(text: str, *, for_end_user: bool) -> set[str]:
    """The params that nothing in the text could fill. An end user's own address is on record."""
    has_email = bool(EMAIL.search(text))
    found = {
        "protocol": any(map(str.isdigit, EMAIL.sub("", text))),
        "contact": has_email or PHONE.search(text),
        "to": has_email or for_end_user,
    }
    return {name for name, is_there in found.items() if not is_there}
