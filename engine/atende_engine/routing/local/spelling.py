"""How alike texts are in their letters: the cosine of character n-grams, weighted by their rarity."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from atende_engine.core.words import words
from atende_engine.models.ridge import letter_grams, rarity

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
        self._squares = np.bincount(rows, rarity(self._counts, self._size)[columns] ** 2, self._size)

    def similarities(self, text: str) -> NDArray[np.float64]:
        """One for each indexed text. An n-gram that none of them has makes the text less like them all."""
        grams = _grams(text)
        places = self._grams.searchsorted(grams).clip(max=len(self._grams) - 1)
        counts = np.where(self._grams[places] == grams, self._counts[places], 0)
        weights = rarity(counts, self._size) ** 2
        postings = np.arange(counts.sum()) + np.repeat(self._ends[places] - counts.cumsum(), counts)
        shared = np.bincount(self._rows[postings], np.repeat(weights, counts), self._size)
        # No weight is under 1, so the floor only matters to a text with no letters or digits.
        return np.asarray(shared / np.sqrt(self._squares * weights.sum()).clip(min=1))


def _grams(text: str) -> NDArray[np.str_]:
    return np.array(sorted(letter_grams(words(text[:_MAX_CHARACTERS]), _SIZES)), f"U{max(_SIZES)}")
