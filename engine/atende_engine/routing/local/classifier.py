"""The nearest example decides."""

from atende_engine.models.embedder import Vectors
from atende_engine.routing.local.intents import Intents


def lessons(intents: Intents) -> tuple[list[str], list[int]]:
    pairs = [(text, index) for index, intent in enumerate(intents) for text in (intent.description, *intent.examples)]
    return [text for text, _ in pairs], [index for _, index in pairs]


class Classifier:
    def __init__(self, vectors: Vectors, labels: list[int]) -> None:
        self._vectors = vectors
        self._labels = labels

    def classify(self, text: str, vector: Vectors) -> tuple[int, float]:
        similarities = self._vectors @ vector
        return self._labels[similarities.argmax()], float(similarities.max().clip(0, 1))
