"""Multilingual sentence embeddings, computed on this machine."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress

import numpy as np

from atende_engine.models.chat import ModelError
from atende_engine.models.embedded.bulk import MAX_TEXTS, BulkEncoder
from atende_engine.models.embedded.runtime import Runtime
from atende_engine.models.embedder import Vectors

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_DIMENSIONS = 384
_POSITIONS = 512
_SLOTS = 4
_BATCH = _SLOTS - 1
_BATCH_SECONDS = 120
_HANG_SECONDS = 6
_PROBE_SECONDS = 20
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
        self._bulk = BulkEncoder(EMBEDDING_MODEL)
        self._turn = asyncio.Lock()
        self._probe: asyncio.Task[None] | None = None

    async def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), _DIMENSIONS), np.float32)
        for start in range(0, len(texts), MAX_TEXTS):
            await self._runtime.load()
            tokens = [await self._cut(text) for text in texts[start : start + MAX_TEXTS]]
            bulk = await self._bulk.embed(tokens) if len(tokens) > _BATCH else None
            vectors[start : start + MAX_TEXTS] = await self._embed_in_slots(tokens) if bulk is None else bulk
        return vectors

    async def close(self) -> None:
        await self._bulk.close()
        await self._runtime.close()
        if self._probe:
            self._probe.cancel()

    async def _embed_in_slots(self, tokens: list[list[int]]) -> list[list[float]]:
        rows = []
        # Calls with several texts take turns, a batch at a time, which leaves a slot free for a query.
        turn = self._turn if len(tokens) > 1 else nullcontext()
        for start in range(0, len(tokens), _BATCH):
            async with turn, self._in_time():
                reply = await self._runtime.post("/v1/embeddings", {"input": tokens[start : start + _BATCH]})
            rows += [row["embedding"] for row in reply["data"]]
        return rows

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_BATCH_SECONDS):
                yield
        except TimeoutError:
            await self._runtime.replace()
            raise ModelError(f"{EMBEDDING_MODEL} gave no reply in {_BATCH_SECONDS} s", code="model_timeout") from None
        except asyncio.CancelledError:  # A search gives up long before that timeout.
            if not self._probe or self._probe.done():
                self._probe = asyncio.create_task(self._replace_unless_it_embeds())
            raise

    async def _replace_unless_it_embeds(self) -> None:
        with suppress(ModelError):
            await self._runtime.load()
            try:
                async with asyncio.timeout(_PROBE_SECONDS):
                    await self._runtime.post("/v1/embeddings", {"input": "a"})
            except TimeoutError:
                await self._runtime.replace()

    async def _cut(self, text: str) -> list[int]:
        """The server fails on a text that is too long, instead of cutting it."""
        async with self._in_time():
            *tokens, end = await self._runtime.tokenize(text[:_MAX_CHARACTERS], framed=True)
        return [*tokens[: _POSITIONS - 2], end]
