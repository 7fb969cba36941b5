"""The child process that embeds many texts at once, with a BERT's original weights and numpy's matrix product."""

import json
from base64 import b64encode
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from gguf import MODEL_ARCH, get_tensor_name_map
from gguf.utility import SafetensorsLocal
from huggingface_hub import hf_hub_download

from atende_engine.core.types import Json
from atende_engine.models.embedded.child import model_threads, obey
from atende_engine.models.embedder import Vectors

_GROUP_TOKENS = 220
"""Fewer do not pay for reading the weights, and more do not fit in the processor's cache."""
_GELU_SLOPE = (2 / np.pi) ** 0.5


class Bert:
    def __init__(self, order: Json) -> None:
        config_file, file = (
            Path(hf_hub_download(order["name"], name, local_files_only=True))
            for name in ("config.json", "model.safetensors")
        )
        config = json.loads(config_file.read_bytes())
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        names = get_tensor_name_map(MODEL_ARCH.BERT, self._layers)
        # Most of the file is the table of tokens, of which only the rows in use are ever read.
        self._weights: dict[str, Vectors] = {
            name: np.asarray(np.memmap(file, "<f4", "r", tensor.data_range.offset, tuple(tensor.shape)))
            for original, tensor in SafetensorsLocal(file).tensors.items()
            if tensor.dtype == "F32" and (name := names.get_name(original, try_suffixes=(".weight", ".bias")))
        }
        # The product is faster with a layer's weights transposed, and in memory.
        for name, weight in self._weights.items():
            if name.startswith("blk."):
                self._weights[name] = weight.T.copy()
        # Two of the system's cores often share one's arithmetic, and turns need cores too.
        self._threads = ThreadPoolExecutor(max(1, model_threads() // 2))

    def answer(self, request: Json) -> str:
        texts = request["tokens"]
        count = min(len(texts), max(1, round(sum(map(len, texts)) / _GROUP_TOKENS)))
        groups = [texts[start:end] for start, end in pairwise(len(texts) * at // count for at in range(count + 1))]
        return b64encode(np.concatenate([*self._threads.map(self._embed, groups)]).tobytes()).decode()

    def _embed(self, texts: Sequence[Sequence[int]]) -> Vectors:
        """The mean of each text's tokens, at unit length. The texts lie end to end, so nothing is padded."""
        spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, texts)]))]
        positions = np.concatenate([np.arange(len(text)) for text in texts])
        state = self._weights["token_embd.weight"][np.concatenate(texts)]
        state += self._weights["position_embd.weight"][positions] + self._weights["token_types.weight"][0]
        state = self._normalised("token_embd_norm", state)
        for layer in (f"blk.{number}" for number in range(self._layers)):
            parts = [self._linear(f"{layer}.attn_{name}", state) for name in "qkv"]
            attended = np.concatenate([self._attention(*(part[span] for part in parts)) for span in spans])
            state += self._linear(f"{layer}.attn_output", attended)
            state = self._normalised(f"{layer}.attn_output_norm", state)
            state += self._linear(f"{layer}.ffn_down", _gelu(self._linear(f"{layer}.ffn_up", state)))
            state = self._normalised(f"{layer}.layer_output_norm", state)
        means = np.array([state[span].mean(axis=0) for span in spans])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def _attention(self, *parts: Vectors) -> Vectors:
        query, key, value = (part.reshape(len(part), self._heads, -1).swapaxes(0, 1) for part in parts)
        scores = key @ (query * query.shape[-1] ** -0.5).swapaxes(1, 2)
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return np.asarray((scores.swapaxes(1, 2) @ value).swapaxes(0, 1).reshape(parts[0].shape))

    def _linear(self, name: str, state: Vectors) -> Vectors:
        result = state @ self._weights[f"{name}.weight"]
        result += self._weights[f"{name}.bias"]
        return result

    def _normalised(self, name: str, state: Vectors) -> Vectors:
        state -= state.mean(axis=1, keepdims=True)
        state /= np.sqrt(np.einsum("ij,ij->i", state, state) / state.shape[1] + self._epsilon)[:, None]
        state *= self._weights[f"{name}.weight"]
        state += self._weights[f"{name}.bias"]
        return state


def _gelu(x: Vectors) -> Vectors:
    """`x * (1 + tanh(s * (x + 0.044715 * x³))) / 2`, written with `exp`, which is faster, and in place."""
    divisor = x * x
    divisor *= -2 * _GELU_SLOPE * 0.044715
    divisor -= 2 * _GELU_SLOPE
    divisor *= x
    with np.errstate(over="ignore"):
        np.exp(divisor, out=divisor)
    divisor += 1
    x /= divisor
    return x


if __name__ == "__main__":
    obey(Bert, lambda _: "ready", Bert.answer)
