"""Trains each router's classifier in the background, and keeps the ones in use."""

import asyncio

import structlog
from cachetools import LRUCache

from atende_engine.models.embedder import QUERY_SECONDS, Embedder
from atende_engine.routing.local.classifier import BACKGROUND, Embedded, Intents, LocalClassifier, embeddable
from atende_engine.routing.local.confidence import choose

log = structlog.get_logger()


class LocalClassifiers:
    def __init__(self, embedder: Embedder, capacity: int = 64) -> None:
        self._embedder = embedder
        self._background: Embedded | None = None
        self._trained: LRUCache[Intents, LocalClassifier] = LRUCache(capacity)
        self._trainings: dict[Intents, asyncio.Task[LocalClassifier]] = {}

    def prepare(self, intents: Intents) -> None:
        """Start training, and return at once."""
        if intents not in self._trained:
            self._training(intents)

    async def classify(self, intents: Intents, text: str) -> tuple[str, float]:
        """The name of the best intent and the confidence in it, or `ModelError` or `TimeoutError`."""
        # Others may be waiting for the same training when this caller gives up.
        classifier = self._trained.get(intents) or await asyncio.shield(self._training(intents))
        async with asyncio.timeout(QUERY_SECONDS):
            [vector] = await self._embedder.embed([embeddable(text)])
        best, confidence = choose(classifier.weigh(text, vector))
        return intents[best].name, confidence

    async def close(self) -> None:
        for training in self._trainings.values():
            training.cancel()
        await asyncio.gather(*self._trainings.values(), return_exceptions=True)

    def _training(self, intents: Intents) -> asyncio.Task[LocalClassifier]:
        if intents not in self._trainings:
            self._trainings[intents] = asyncio.create_task(self._train(intents))
            self._trainings[intents].add_done_callback(_log_failure)
        return self._trainings[intents]

    async def _train(self, intents: Intents) -> LocalClassifier:
        try:
            self._background = self._background or await self._embed(BACKGROUND)
            embedded = [await self._embed(intent.texts) for intent in intents]
            classifier = await asyncio.to_thread(LocalClassifier, embedded, self._background)
        finally:
            del self._trainings[intents]
        self._trained[intents] = classifier
        return classifier

    async def _embed(self, texts: list[str]) -> Embedded:
        return Embedded(texts, await self._embedder.embed([embeddable(text) for text in texts]))


def _log_failure(training: asyncio.Task[LocalClassifier]) -> None:
    if not training.cancelled() and (error := training.exception()):
        log.warning("router.training_failed", cause=type(error).__name__)
