"""What the engine asks of an embedding model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length for each text, or `ModelError`. A text too long for the model is cut."""
