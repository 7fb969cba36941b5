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
    """The files of a hub name or a GGUF path."""
    if name.endswith(".gguf"):
        return await asyncio.to_thread(_with_prefixes, Path(name), None)
    file = await fetch_converted(f"{__package__}.fetch", name, "q8_0.gguf")
    return await asyncio.to_thread(_with_prefixes, file, file.parent)


async def fetch_converted(module: str, name: str, filename: str) -> Path:
    """What `module` makes of a model on the hub. Once it is converted, this needs no network."""
    target = await asyncio.to_thread(_cache_folder, name.replace("/", "--")) / filename
    if not target.exists():
        order = {"name": name, "target": str(target)}
        child = await Child.start(module, order, purpose=f"fetch {name}", quiet=False)
        await child.stop()
    return target


def _with_prefixes(file: Path, folder: Path | None) -> Weights:
    if folder is None:
        file = file.expanduser().resolve()
        folder = _cache_folder(hashlib.sha256(bytes(file)).hexdigest()[:16])
    (folder / "prefixes").mkdir(exist_ok=True)
    return Weights(file, folder / "prefixes")


def _cache_folder(name: str) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    folder = Path(HF_ASSETS_CACHE, "atende", name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
