"""Scores the shapes of plans against a request, by kernel ridge regression over their examples."""

import asyncio
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np

from atende_engine.dates.resolver import likely_language, mentions
from atende_engine.knowledge.words import words
from atende_engine.models.embedder import Embedder, Vectors
from atende_engine.planning.examples.examples import Example, Shape

EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w")
PHONE = re.compile(r"\+?\(?\d(?:[ ().-]{0,2}\d){7,}")

_MAX_CHARACTERS = 500
_ANY_DAY = datetime(2026, 1, 1, tzinfo=UTC)
_BUCKETS = 4096
_SHARPNESS = 3
_SPELLING_SHARE = 0.35
_RIDGE = 0.1
_KEPT_INDEXES = 8
_KEPT_VECTORS = 4096


class Match(NamedTuple):
    score: float
    """Its shape's: near 1 for a sure one, and near 0 for one that does not fit."""
    likeness: float
    example: Example


class _Index:
    def __init__(self, texts: Sequence[str], vectors: Vectors, shapes: Sequence[Shape]) -> None:
        present = np.array([_features(text) for text in texts])
        self._rarity = 1 + np.log((1 + len(texts)) / (1 + present.sum(axis=0)))
        self._spellings, self._vectors = self._weighted(present), vectors
        self._shapes = list(dict.fromkeys(shapes))
        targets = np.eye(len(self._shapes))[[self._shapes.index(shape) for shape in shapes]]
        self._coefficients = np.linalg.solve(self._kernel(present, vectors) + _RIDGE * np.eye(len(texts)), targets)

    def weigh(self, text: str, vector: Vectors) -> tuple[dict[Shape, float], list[float]]:
        """Each shape's score, and each text's likeness."""
        [likeness] = self._kernel(_features(text)[None], vector[None])
        return dict(zip(self._shapes, (likeness @ self._coefficients).tolist(), strict=True)), likeness.tolist()

    def _weighted(self, present: Vectors) -> Vectors:
        weighted = present * self._rarity
        return np.asarray(weighted / np.linalg.norm(weighted, axis=1, keepdims=True), np.float32)

    def _kernel(self, present: Vectors, vectors: Vectors) -> Vectors:
        meaning = np.exp(_SHARPNESS * (vectors @ self._vectors.T - 1))
        spelling = self._weighted(present) @ self._spellings.T
        return np.asarray((1 - _SPELLING_SHARE) * meaning + _SPELLING_SHARE * spelling)


class ExampleFinder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}
        self._indexes: dict[tuple[tuple[str, Shape], ...], _Index] = {}
        self._learning = asyncio.Lock()

    async def matches(self, request: str, examples: Sequence[Example]) -> list[Match]:
        """One for each wording of each example."""
        index = await self._index(tuple((text, each.shape) for each in examples for text in each.wordings))
        text = await asyncio.to_thread(_masked, request)
        [vector] = await self._embedder.embed([text])
        scores, likenesses = await asyncio.to_thread(index.weigh, text, vector)
        owners = [each for each in examples for _ in each.wordings]
        return [Match(scores[each.shape], likeness, each) for each, likeness in zip(owners, likenesses, strict=True)]

    async def _index(self, taught: tuple[tuple[str, Shape], ...]) -> _Index:
        if index := self._indexes.get(taught):
            return index
        async with self._learning:
            if taught not in self._indexes:
                texts = await asyncio.to_thread(lambda: [_masked(text) for text, _ in taught])
                if len(self._vectors) > _KEPT_VECTORS:
                    self._vectors.clear()
                new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
                self._vectors.update(zip(new, await self._embedder.embed(new), strict=True))
                vectors = np.array([self._vectors[text] for text in texts])
                self._indexes[taught] = await asyncio.to_thread(_Index, texts, vectors, [shape for _, shape in taught])
                if len(self._indexes) > _KEPT_INDEXES:
                    del self._indexes[next(iter(self._indexes))]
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
    padded = [f" {word} " for word in said]
    grams = [word[at : at + size] for word in padded for size in (3, 4) for at in range(len(word) - size + 1)]
    present = np.zeros(_BUCKETS, np.float32)
    present[[crc32(each.encode()) % _BUCKETS for each in (*padded, *map(" ".join, pairwise(said)), *grams)]] = 1
    return present
