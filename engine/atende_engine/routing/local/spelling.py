"""How alike texts are in their letters: the cosine of character n-grams, weighted by their rarity."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from atende_engine.core.words import words

_SIZES = (2, 3, 4)
_MAX_CHARACTERS = 2000


class Spelling:
    """An inverted index in flat arrays, whose memory grows with the texts and not with texts times n-grams."""

    def __init__(self, texts: Sequence[str]) -> None:
        grams = [_grams(text) for text in texts]
        self._size = len(texts)
        self._grams, columns, self._counts = np.unique(np.concatenate(grams), return_inverse=True, return_counts=True)
        self._ends = self._counts.cumsum()
        rows = np.repeat(np.arange(self._size, dtype=np.int32), [len(each) for each in grams])
        self._rows = rows[columns.argsort(kind="stable")]
        self._squares = np.bincount(rows, self._weights(self._counts)[columns], self._size)

    def similarities(self, text: str) -> NDArray[np.float64]:
        """One for each indexed text. An n-gram that none of them has makes the text less like them all."""
        grams = _grams(text)
        places = self._grams.searchsorted(grams).clip(max=len(self._grams) - 1)
        counts = np.where(self._grams[places] == grams, self._counts[places], 0)
        weights = self._weights(counts)
        postings = np.arange(counts.sum()) + np.repeat(self._ends[places] - counts.cumsum(), counts)
        shared = np.bincount(self._rows[postings], np.repeat(weights, counts), self._size)
        # No weight is under 1, so the floor only matters to a text with no letters or digits.
        return np.asarray(shared / np.sqrt(self._squares * weights.sum()).clip(min=1))

    def _weights(self, counts: NDArray[np.intp]) -> NDArray[np.float64]:
        """The squared inverse document frequency."""
        return np.asarray((1 + np.log((1 + self._size) / (1 + counts))) ** 2)


def _grams(text: str) -> NDArray[np.str_]:
    padded = {f" {word} " for word in words(text[:_MAX_CHARACTERS])}
    grams = {word[at : at + size] for word in padded for size in _SIZES for at in range(len(word) - size + 1)}
    return np.array(sorted(grams), f"U{max(_SIZES)}")
