"""Learns a router's intents, and weighs a message against each."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from atende_engine.models.embedder import Vectors
from atende_engine.models.ridge import fit, kernel
from atende_engine.routing.local.spelling import Spelling

BACKGROUND = (files(__package__) / "background.txt").read_text(encoding="utf-8").splitlines()
"""Greetings, fillers and idle questions, which are taught as belonging to no intent."""

_SPELLING_SHARE = 0.3
_PARAPHRASE = 0.8
_EMBEDDED_CHARACTERS = 500


class Intent(NamedTuple):
    name: str
    description: str
    examples: tuple[str, ...]

    @property
    def texts(self) -> list[str]:
        """The description and the examples, each once."""
        return list(dict.fromkeys((self.description, *self.examples)))


Intents = tuple[Intent, ...]


def embeddable(text: str) -> str:
    """The embedding model misreads capitals, and texts much longer than the sentences that it learnt from."""
    return text[:_EMBEDDED_CHARACTERS].lower()


class Embedded(NamedTuple):
    texts: Sequence[str]
    vectors: Vectors


class IntentScores(NamedTuple):
    """What speaks for each intent, and what a message that truly belongs to this router tends to score."""

    regression: NDArray[np.float64]
    centroid: NDArray[np.float64]
    spelling: NDArray[np.float64]
    usual_regression: float


class LocalClassifier:
    def __init__(self, intents: Sequence[Embedded], background: Embedded) -> None:
        own = np.concatenate([intent.vectors for intent in intents])
        # A router may have a member for greetings, and then the background must not contradict it.
        foreign = np.flatnonzero((background.vectors @ own.T).max(axis=1) < _PARAPHRASE).tolist()
        texts = [text for intent in intents for text in intent.texts] + [background.texts[row] for row in foreign]
        labels = np.repeat(np.arange(len(intents)), [len(intent.texts) for intent in intents])
        self._targets = np.zeros((len(texts), len(intents)))
        self._targets[np.arange(len(own)), labels] = 1
        self._vectors = np.concatenate([own, background.vectors[foreign]])
        self._spelling = Spelling(texts)

        sums = self._targets.T @ self._vectors
        self._centroids = sums / np.linalg.norm(sums, axis=1, keepdims=True)

        spelling = np.array([self._spelling.similarities(text) for text in texts])
        likeness = kernel(self._vectors @ self._vectors.T, spelling, _SPELLING_SHARE)
        self._coefficients, left_out = fit(likeness, self._targets)
        self._usual_regression = float(left_out[self._targets == 1].mean())

    def weigh(self, text: str, vector: Vectors) -> IntentScores:
        spelling = self._spelling.similarities(text)
        # Unlike `@`, these wake no BLAS threads, which would then spin on the cores that the embedder needs.
        likeness = kernel(np.einsum("td,d->t", self._vectors, vector), spelling, _SPELLING_SHARE)
        return IntentScores(
            regression=np.einsum("t,ti->i", likeness, self._coefficients),
            centroid=np.einsum("id,d->i", self._centroids, vector),
            spelling=(spelling[:, None] * self._targets).max(axis=0),
            usual_regression=self._usual_regression,
        )
