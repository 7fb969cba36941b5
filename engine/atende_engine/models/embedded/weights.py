"""Where an embedded model's files are, and getting them there."""

import asyncio
import hashlib
from dataclasses import dataclass
from pathlib import Path

from atende_engine.models.embedded.child import Child


@dataclass(frozen=True)
class Weights:
    file: Path
    prefixes: Path
    """The folder for the prompt prefixes that were evaluated with this file."""


async def fetch_weights(name: str) -> Weights:
    """The files of a hub name or a GGUF path. Once a model is converted, this needs no network."""
    weights = await asyncio.to_thread(_locate, name)
    if not name.endswith(".gguf") and not weights.file.exists():
        order = {"name": name, "target": str(weights.file)}
        child = await Child.start(f"{__package__}.fetch", order, purpose=f"fetch {name}", quiet=False)
        await child.stop()
    return weights


def _locate(name: str) -> Weights:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    cache = Path(HF_ASSETS_CACHE, "atende")
    if name.endswith(".gguf"):
        file = Path(name).expanduser().resolve()
        folder = cache / hashlib.sha256(bytes(file)).hexdigest()[:16]
    else:
        folder = cache / name.replace("/", "--")
        file = folder / "q8_0.gguf"
    (folder / "prefixes").mkdir(parents=True, exist_ok=True)
    return Weights(file, folder / "prefixes")
