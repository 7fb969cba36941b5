"""Turns the evidence into a choice, and a confidence that means the same in every router."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from atende_engine.routing.local.classifier import IntentScores

LIKELY = 0.6
SURE = 0.85


class Calibration(NamedTuple):
    weights: tuple[float, ...]
    """One for each column of `options`."""
    likely: float
    """The probability that is reported as `LIKELY`."""
    sure: float
    """The probability that is reported as `SURE`."""


# From `python -m benchmarks.routing_calibration`. Run it again when the evidence or the embedding model changes.
CALIBRATION = Calibration(weights=(6.85, 6.92, 2.89, 2.78, 5.69), likely=0.55, sure=0.92)


def options(evidence: IntentScores) -> NDArray[np.float64]:
    """A row for each intent, and a last one for "none of them", which is stronger where examples score high."""
    rows = np.zeros((len(evidence.regression) + 1, 5))
    rows[:-1, :3] = np.column_stack([evidence.regression, evidence.centroid, evidence.spelling])
    rows[-1, 3:] = 1, evidence.usual_regression
    return rows


def choose(evidence: IntentScores, calibration: Calibration = CALIBRATION) -> tuple[int, float]:
    """The position of the best intent, and the confidence in it."""
    odds = np.exp(options(evidence) @ calibration.weights)
    best = int(odds[:-1].argmax())
    confidence = np.interp(odds[best] / odds.sum(), (0, calibration.likely, calibration.sure, 1), (0, LIKELY, SURE, 1))
    return best, float(confidence)
