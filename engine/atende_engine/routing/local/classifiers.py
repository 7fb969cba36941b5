"""Trains each router's classifier in the background, and keeps the ones in use."""

import asyncio
from collections import OrderedDict

from atende_engine.models.embedder import Embedder
from atende_engine.routing.local.classifier import Classifier, lessons
from atende_engine.routing.local.intents import Intents


class LocalClassifiers:
    def __init__(self, embedder: Embedder, capacity: int = 32) -> None:
        self._embedder = embedder
        self._capacity = capacity
        self._trainings: OrderedDict[Intents, asyncio.Task[Classifier]] = OrderedDict()

    def prepare(self, intents: Intents) -> None:
        """Start training, and return at once."""
        self._training(intents)

    async def classify(self, intents: Intents, text: str) -> tuple[str, float]:
        """The name of the best intent and the confidence in it, or `ModelError`."""
        classifier = await asyncio.shield(self._training(intents))
        [vector] = await self._embedder.embed([text])
        index, confidence = classifier.classify(text, vector)
        return intents[index].name, confidence

    async def close(self) -> None:
        for training in self._trainings.values():
            training.cancel()
        await asyncio.gather(*self._trainings.values(), return_exceptions=True)

    def _training(self, intents: Intents) -> asyncio.Task[Classifier]:
        training = self._trainings.pop(intents, None)
        if training is None or (training.done() and (training.cancelled() or training.exception())):
            training = asyncio.create_task(self._train(intents))
        self._trainings[intents] = training
        if len(self._trainings) > self._capacity:
            self._trainings.popitem(last=False)
        return training

    async def _train(self, intents: Intents) -> Classifier:
        texts, labels = lessons(intents)
        return await asyncio.to_thread(Classifier, await self._embedder.embed(texts), labels)
