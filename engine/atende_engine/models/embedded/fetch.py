"""The child process that downloads a model from the Hugging Face hub and converts it."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download, snapshot_download

from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json
from atende_engine.models.embedded.child import obey
from atende_engine.models.embedded.convert import FILES, convert, convertible


def fetch_once(order: Json, make: Callable[[str, Json, Path], None]) -> Path:
    """`make` gets the model's name and configuration, and writes a file or a folder, which appears only when whole."""
    name, target = order["name"], Path(order["target"])
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return target
        print(f"Fetching {name}, which is needed only once.", file=sys.stderr)
        partial = target.with_suffix(".partial")
        if partial.is_dir():
            shutil.rmtree(partial)
        make(name, json.loads(Path(hf_hub_download(name, "config.json")).read_bytes()), partial)
        for written in partial.iterdir() if partial.is_dir() else [partial]:
            with written.open("rb+") as file:
                os.fsync(file)
        return partial.replace(target)


def make_gguf(name: str, config: Json, target: Path) -> None:
    if not convertible(config):
        raise Invalid("only the SmolLM family is converted; for another model, give the path of its GGUF file")
    convert(Path(snapshot_download(name, allow_patterns=FILES)), target)


if __name__ == "__main__":
    obey(lambda order: fetch_once(order, make_gguf), str)
