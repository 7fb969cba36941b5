"""Multilingual sentence embeddings, computed on this machine."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from atende_engine.models.chat import ModelError
from atende_engine.models.embedded.runtime import Runtime
from atende_engine.models.embedder import Vectors

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_DIMENSIONS = 384
_POSITIONS = 512
_SLOTS = 4
_BATCH = _SLOTS - 1
_BATCH_SECONDS = 120
_HANG_SECONDS = 6
_MAX_CHARACTERS = 16 * _POSITIONS
_PARAMS = {
    "embedding": True,
    "n_parallel": _SLOTS,
    "n_ctx": _SLOTS * _POSITIONS,
    "n_batch": _POSITIONS,
    "n_ubatch": _POSITIONS,
}


class EmbeddedEmbedder:
    def __init__(self) -> None:
        self._runtime = Runtime(EMBEDDING_MODEL, lambda _: _PARAMS, _HANG_SECONDS)
        self._bulk = asyncio.Lock()

    async def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), _DIMENSIONS), np.float32)
        # Calls with several texts take turns, a batch at a time, which leaves a slot free for a query.
        turn = self._bulk if len(texts) > 1 else nullcontext()
        for start in range(0, len(texts), _BATCH):
            async with turn:
                vectors[start : start + _BATCH] = await self._embed_batch(texts[start : start + _BATCH])
        return vectors

    async def close(self) -> None:
        await self._runtime.close()

    async def _embed_batch(self, texts: Sequence[str]) -> list[list[float]]:
        await self._runtime.load()
        try:
            async with asyncio.timeout(_BATCH_SECONDS):
                reply = await self._runtime.post("/v1/embeddings", {"input": [await self._cut(text) for text in texts]})
        except TimeoutError:
            await self._runtime.replace()
            raise ModelError(f"{EMBEDDING_MODEL} gave no reply in {_BATCH_SECONDS} s", code="model_timeout") from None
        return [row["embedding"] for row in reply["data"]]

    async def _cut(self, text: str) -> list[int]:
        """The server fails on a text that is too long, instead of cutting it."""
        *tokens, end = await self._runtime.tokenize(text[:_MAX_CHARACTERS], framed=True)
        return [*tokens[: _POSITIONS - 2], end]
