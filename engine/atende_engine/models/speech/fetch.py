"""The child process that downloads Whisper and converts it for CTranslate2, whose own converter needs PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from gguf.utility import SafetensorsLocal
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json
from atende_engine.models.embedded.child import obey
from atende_engine.models.embedded.convert import read_stored, widen
from atende_engine.models.embedded.fetch import fetch_once

# Without its tokenizer beside the model, faster-whisper would ask the hub for one at each start.
_COPIED = ["tokenizer.json", "preprocessor_config.json"]
_FILES = ["generation_config.json", "model.safetensors", "model-*.safetensors", *_COPIED]
_TIMESTAMP_SECONDS = 0.02


class _Tensors:
    def __init__(self, source: Path) -> None:
        files = source.glob("model*.safetensors")
        self._tensors = {name: each for file in files for name, each in SafetensorsLocal(file).tensors.items()}

    def read(self, name: str) -> NDArray[np.float32]:
        tensor = self._tensors[f"model.{name}"]
        return widen(read_stored(tensor), tensor)

    def linear(self, spec: Any, *names: str) -> None:
        """Several layers are fused into one. A key's projection has no bias."""
        weights = [self.read(f"{name}.weight") for name in names]
        biases = [
            np.zeros(len(weight), np.float32) if name.endswith("k_proj") else self.read(f"{name}.bias")
            for name, weight in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self.read(f"{name}.weight"), self.read(f"{name}.bias")

    def attention(self, spec: Any, name: str, *fused: str) -> None:
        self.norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, letters in zip(spec.linear[:-1], fused, strict=True):
            self.linear(linear, *(f"{name}.{letter}_proj" for letter in letters))
        self.linear(spec.linear[-1], f"{name}.out_proj")

    def stack(self, spec: Any, side: str) -> None:
        spec.position_encodings.encodings = self.read(f"{side}.embed_positions.weight")
        self.norm(spec.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(spec.layer):
            name = f"{side}.layers.{number}"
            self.attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if side == "decoder":
                self.attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            self.norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self.linear(layer.ffn.linear_0, f"{name}.fc1")
            self.linear(layer.ffn.linear_1, f"{name}.fc2")


def make_model(name: str, config: Json, target: Path) -> None:
    if config.get("model_type") != "whisper":
        raise Invalid("it is not a Whisper model")
    source = Path(snapshot_download(name, allow_patterns=_FILES))
    spec = WhisperSpec(
        *(config[f"{side}_{size}"] for side in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    )
    tensors = _Tensors(source)
    tensors.linear(spec.encoder.conv1, "encoder.conv1")
    tensors.linear(spec.encoder.conv2, "encoder.conv2")
    tensors.stack(spec.encoder, "encoder")
    tensors.stack(spec.decoder, "decoder")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = tensors.read("decoder.embed_tokens.weight")

    generation = json.loads((source / "generation_config.json").read_bytes())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.register_vocabulary(_vocabulary(json.loads((source / "tokenizer.json").read_bytes()), config["vocab_size"]))
    for file in _COPIED:
        spec.register_file(str(source / file))
    spec.validate()
    spec.optimize("int8")
    target.mkdir()
    spec.save(str(target))


def _vocabulary(tokenizer: Json, size: int) -> list[str]:
    ids = tokenizer["model"]["vocab"] | {added["content"]: added["id"] for added in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    return tokens + [f"<|{step * _TIMESTAMP_SECONDS:.2f}|>" for step in range(size - len(tokens))]


if __name__ == "__main__":
    obey(lambda order: fetch_once(order, make_model), str)
