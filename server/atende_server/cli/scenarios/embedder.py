"""An embedder that remembers, since each scenario starts an engine that would embed the planner's examples anew."""

from collections.abc import Sequence

import numpy as np

from atende_engine.models.embedder import Embedder, Vectors


class RememberingEmbedder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}

    async def embed(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, await self._embedder.embed(new), strict=True))
        return np.array([self._vectors[text] for text in texts], dtype=np.float32)
