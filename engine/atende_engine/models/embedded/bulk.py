"""Embeds many texts for half of llama.cpp's processor time. It is slower for a few, and has no tokenizer."""

import asyncio
import time
from base64 import b64decode

import numpy as np
import structlog

from atende_engine.models.chat import ModelError
from atende_engine.models.embedded.child import Child
from atende_engine.models.embedder import Vectors

MAX_TEXTS = 24
"""Their vectors fit in the 64 KiB that a line from a child may have."""

_STEP_SECONDS = 20
_REST_SECONDS = 300


class BulkEncoder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._child: Child | None = None
        self._work: asyncio.Task[Vectors | None] | None = None
        self._usable_from = 0.0

    async def embed(self, tokens: list[list[int]]) -> Vectors | None:
        """None for a while after its process fails, as it does if the model's download was deleted."""
        while self._work and not self._work.done():
            await asyncio.wait([self._work])
        if time.monotonic() < self._usable_from:
            return None
        # It goes on without a caller who gives up, since cancelling it would end the process.
        work = self._work = asyncio.create_task(self._ask(tokens))
        await asyncio.wait([work])
        return None if work.cancelled() else work.result()

    async def close(self) -> None:
        self._usable_from = float("inf")
        if self._work:
            self._work.cancel()
            await asyncio.wait([self._work])
        if self._child:
            await self._child.stop()

    async def _ask(self, tokens: list[list[int]]) -> Vectors | None:
        purpose = f"embed with {self._name}"
        try:
            async with asyncio.timeout(_STEP_SECONDS):
                # OpenBLAS's own threads spin while they wait, so the child has threads of its own.
                self._child = self._child or await Child.start(
                    f"{__package__}.bert", {"name": self._name}, purpose=purpose, quiet=True, OPENBLAS_NUM_THREADS="1"
                )
                answer = await self._child.ask({"tokens": tokens}, purpose=purpose)
        except (ModelError, TimeoutError, OSError) as error:
            structlog.get_logger().warning("model.stopped", name=self._name, hung=isinstance(error, TimeoutError))
            self._child, self._usable_from = None, time.monotonic() + _REST_SECONDS
            return None
        return np.frombuffer(b64decode(answer), np.float32).reshape(len(tokens), -1)
