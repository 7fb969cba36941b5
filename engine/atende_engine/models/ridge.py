"""Learning from a few example texts: kernel ridge regression on their meaning and their spelling."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

_SHARPNESS = 3
_RIDGE = 0.1


def letter_grams(words: Iterable[str], sizes: Sequence[int]) -> set[str]:
    """The runs of letters within each word, with a space at either end of it."""
    padded = {f" {word} " for word in words}
    return {word[at : at + size] for word in padded for size in sizes for at in range(len(word) - size + 1)}


def rarity(counts: NDArray[np.number], texts: int) -> Floats:
    """The inverse document frequency of n-grams, from how many of the texts have each."""
    return np.asarray(1 + np.log((1 + texts) / (1 + counts)))


def kernel(meaning: Floats, spelling: Floats, spelling_share: float) -> Floats:
    """How alike texts are, from the cosines of their vectors and of their n-grams."""
    return np.asarray((1 - spelling_share) * np.exp(_SHARPNESS * (meaning - 1)) + spelling_share * spelling)


def fit(likeness: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and what each text would score had it been left out, which needs no further training."""
    inverse = np.linalg.inv(likeness + _RIDGE * np.eye(len(likeness)))
    coefficients = inverse @ targets
    return coefficients, targets - coefficients / inverse.diagonal()[:, None]
