"""Keeps the evaluated start of each prompt on disk, where it loads in milliseconds instead of a minute."""

import asyncio
import hashlib
import os
import secrets
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from atende_engine.models.chat import ModelError
from atende_engine.models.embedded.runtime import Runtime
from atende_engine.models.embedded.weights import Weights

MAX_FILES = 16


async def load_prefix(runtime: Runtime, tokens: list[int]) -> None:
    """Leave exactly these tokens in the server's slot. The caller holds the slot."""
    file = await asyncio.to_thread(_file_for, await runtime.load(), tokens)
    with suppress(ModelError, OSError):
        await runtime.post("/slots/0?action=restore", {"filename": file.name})
        await asyncio.to_thread(os.utime, file)
        return

    # The slot is emptied first, so that nothing of an earlier request can reach the file.
    await runtime.post("/slots/0?action=erase", {})
    await runtime.post("/completion", {"prompt": tokens, "n_predict": 0})
    partial = file.with_name(f"{secrets.token_hex(8)}.partial")
    # A full disk costs speed, and not the reply.
    with suppress(ModelError, OSError):
        await runtime.post("/slots/0?action=save", {"filename": partial.name})
        await asyncio.to_thread(_keep, partial, file)


def _file_for(weights: Weights, tokens: list[int]) -> Path:
    """The server would accept a file made from other weights, so the name tells them apart."""
    stat = weights.file.stat()
    identity = f"{stat.st_size} {stat.st_mtime_ns} {version('xllamacpp')} {tokens}"
    return weights.prefixes / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.bin"


def _keep(partial: Path, file: Path) -> None:
    # A file cut short by a power failure would crash the server that restores it.
    with partial.open("rb+") as written:
        os.fsync(written)
    partial.replace(file)
    for stale in sorted(file.parent.iterdir(), key=lambda saved: saved.stat().st_mtime_ns)[:-MAX_FILES]:
        stale.unlink()
