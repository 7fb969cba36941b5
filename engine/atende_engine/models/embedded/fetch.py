"""The child process that downloads a model from the Hugging Face hub and converts it."""

import json
import os
import sys
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download, snapshot_download

from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json
from atende_engine.models.embedded.child import obey
from atende_engine.models.embedded.convert import FILES, convert, convertible


def fetch(order: Json) -> Path:
    name, target = order["name"], Path(order["target"])
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return target
        print(f"Fetching {name}, which is needed only once.", file=sys.stderr)
        if not convertible(json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())):
            raise Invalid("only the SmolLM family is converted; for another model, give the path of its GGUF file")
        partial = target.with_suffix(".partial")
        convert(Path(snapshot_download(name, allow_patterns=FILES)), partial)
        with partial.open("rb+") as file:
            os.fsync(file)
        return partial.replace(target)


if __name__ == "__main__":
    obey(fetch, str)
