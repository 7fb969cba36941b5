"""Turns a publisher's safetensors into the GGUF file that llama.cpp loads, one tensor at a time."""

import json
from base64 import b64decode
from math import prod
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType, GGUFWriter, TokenType
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray
from tqdm import tqdm

from atende_engine.core.types import Json

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "model*.safetensors"]

_ARCHITECTURES = {"smollm3": gguf.MODEL_ARCH.SMOLLM3, "llama": gguf.MODEL_ARCH.LLAMA, "bert": gguf.MODEL_ARCH.BERT}
_PRE_TOKENIZERS = {"Split": "llama-bpe", "Digits": "smollm"}
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_UNUSED = ("pooler.", "embeddings.position_ids")
_NEVER_QUANTIZED = ("position_embd.", "token_types.")
_ROWS_AT_ONCE = 4096


def convertible(config: Json) -> bool:
    return config.get("model_type") in _ARCHITECTURES and not config.get("rope_scaling")


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    writer = GGUFWriter(target, config["model_type"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    if config["model_type"] == "bert":
        _describe_encoder(writer, config, tokenizer)
    else:
        _describe_decoder(writer, config, tokenizer)
        writer.add_chat_template(_chat_template(source))
    _write_tensors(writer, config, source)
    writer.close()


def _describe_decoder(writer: GGUFWriter, config: Json, tokenizer: Json) -> None:
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))

    tokens = {index: (text, TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (added["content"], TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED)
    _add_tokens(writer, tokens, config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[tokenizer["pre_tokenizer"]["pretokenizers"][0]["type"]])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _describe_encoder(writer: GGUFWriter, config: Json, tokenizer: Json) -> None:
    """A plain BERT with XLM-R's unigram tokenizer."""
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])

    vocabulary = tokenizer["model"]["vocab"]
    special = {added["content"]: added["id"] for added in tokenizer["added_tokens"]}
    tokens = {index: (text, TokenType.NORMAL) for index, (text, _) in enumerate(vocabulary)}
    for text, index in special.items():
        tokens[index] = (text, TokenType.UNKNOWN if text == "<unk>" else TokenType.CONTROL)
    _add_tokens(writer, tokens, config["vocab_size"])
    writer.add_token_scores([score for _, score in vocabulary] + [0.0] * (config["vocab_size"] - len(vocabulary)))
    writer.add_tokenizer_model("t5")
    writer.add_tokenizer_pre("default")
    writer.add_precompiled_charsmap(b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    writer.add_bos_token_id(special["<s>"])
    writer.add_pad_token_id(special["<pad>"])
    writer.add_eos_token_id(special["</s>"])
    writer.add_unk_token_id(special["<unk>"])


def _add_tokens(writer: GGUFWriter, tokens: dict[int, tuple[str, TokenType]], size: int) -> None:
    padded = [tokens.get(index) or (f"[PAD{index}]", TokenType.UNUSED) for index in range(size)]
    writer.add_token_list([text for text, _ in padded])
    writer.add_token_types([kind for _, kind in padded])


def _chat_template(source: Path) -> str:
    if (file := source / "chat_template.jinja").exists():
        return file.read_text("utf-8")
    return str(json.loads((source / "tokenizer_config.json").read_bytes())["chat_template"])


def _write_tensors(writer: GGUFWriter, config: Json, source: Path) -> None:
    names = gguf.get_tensor_name_map(_ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    declared = []
    for file in sorted(source.glob("model*.safetensors")):
        for original, tensor in SafetensorsLocal(file).tensors.items():
            if original.startswith(_UNUSED):
                continue
            name = names.get_name(original, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise ValueError(f"unknown tensor {original}")
            exact = len(tensor.shape) == 1 or name.startswith(_NEVER_QUANTIZED)
            kind = GGMLQuantizationType.F32 if exact else GGMLQuantizationType.Q8_0
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
            writer.add_tensor_info(name, shape, np.dtype("uint8"), prod(shape), raw_dtype=kind)
            declared.append((original, tensor, kind))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for original, tensor, kind in tqdm(declared, desc="Converting", unit=" tensors"):
        stored = read_stored(tensor)
        if original.endswith("q_proj.weight"):
            stored = _interleave(stored, config["num_attention_heads"])
        elif original.endswith("k_proj.weight"):
            stored = _interleave(stored, config["num_key_value_heads"])
        blocks = (widen(stored[row : row + _ROWS_AT_ONCE], tensor) for row in range(0, len(stored), _ROWS_AT_ONCE))
        writer.write_tensor_data(np.concatenate([gguf.quants.quantize(block, kind) for block in blocks]))


def _interleave(weights: NDArray[np.generic], heads: int) -> NDArray[np.generic]:
    """llama.cpp rotates neighbouring pairs of a head, where the publisher's layout pairs its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def read_stored(tensor: LocalTensor) -> NDArray[np.generic]:
    place = tensor.data_range
    return np.fromfile(place.filename, _STORED_AS[tensor.dtype], prod(tensor.shape), offset=place.offset).reshape(
        tensor.shape
    )


def widen(stored: NDArray[np.generic], tensor: LocalTensor) -> NDArray[np.float32]:
    if tensor.dtype == "BF16":
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)
