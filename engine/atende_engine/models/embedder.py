"""What the engine asks of an embedding model."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import structlog
from numpy.typing import NDArray

from atende_engine.models.chat import ModelError

QUERY_SECONDS = 5

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length for each text, or `ModelError`. A text too long for the model is cut."""


async def query_meaning(embedder: Embedder, query: str) -> Vectors | None:
    """None if the model fails or is late, and the search must go by words alone."""
    try:
        async with asyncio.timeout(QUERY_SECONDS):
            meaning: Vectors = (await embedder.embed([query]))[0]
    except (ModelError, TimeoutError):
        structlog.get_logger().warning("search.words_only")
        return None
    return meaning
