"""A tiny model as a GGUF file, written with the gguf package in the layout that llama.cpp's converter uses."""

import json

import gguf
import numpy as np
from safetensors.numpy import load_file

_ARCHITECTURES = {"llama": "llama", "qwen2": "qwen2", "qwen3_moe": "qwen3moe", "gemma2": "gemma2"}


def tiny_gguf(path, folder, kind="F32", *, metadata=None, tensors=None, split=0):
    """Convert the model in `folder`, and return the path of the first file.

    `metadata` and `tensors` are laid over the model's own, and None removes one. `split` is the tensors in a part.
    """
    config = json.loads((folder / "config.json").read_text())
    architecture = _ARCHITECTURES[config["model_type"]]
    settings = _settings(architecture, config) | _tokenizer(folder) | (metadata or {})
    writer = gguf.GGUFWriter(path, settings.pop("general.architecture", architecture), split_max_tensors=split)
    for key, value in settings.items():
        if value is not None:
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name, values in (_tensors(architecture, config, folder) | (tensors or {})).items():
        if values is not None:
            stored = gguf.GGMLQuantizationType[kind if values.ndim > 1 else "F32"]
            writer.add_tensor(name, gguf.quantize(values, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)[0]


def _settings(architecture, config):
    settings = {
        "block_count": config["num_hidden_layers"],
        "context_length": config["max_position_embeddings"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "attention.head_count": config["num_attention_heads"],
        "attention.head_count_kv": config["num_key_value_heads"],
        "attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "attention.sliding_window": config.get("sliding_window"),
        "rope.freq_base": float(config["rope_parameters"]["rope_theta"]),
        "expert_count": config.get("num_experts") or config.get("num_local_experts"),
        "expert_used_count": config.get("num_experts_per_tok"),
    }
    return {f"{architecture}.{key}": value for key, value in settings.items()}


def _tokenizer(folder):
    saved = json.loads((folder / "tokenizer.json").read_text())
    tokens = sorted(saved["model"]["vocab"], key=saved["model"]["vocab"].get)
    control = {token["content"] for token in saved["added_tokens"]}
    kinds = [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "gpt-2",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": list(map(int, kinds)),
        "tokenizer.ggml.merges": [" ".join(pair) for pair in saved["model"]["merges"]],
        "tokenizer.ggml.bos_token_id": 1,
        "tokenizer.ggml.eos_token_id": 2,
        "tokenizer.ggml.add_bos_token": True,
        "tokenizer.chat_template": (folder / "chat_template.jinja").read_text(),
    }


def _tensors(architecture, config, folder):
    known = next(each for each, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names = gguf.get_tensor_name_map(known, config["num_hidden_layers"])
    weights = load_file(folder / "model.safetensors")
    for first in [name for name in weights if ".experts.0." in name]:
        count = config.get("num_experts") or config["num_local_experts"]
        experts = [weights.pop(first.replace(".experts.0.", f".experts.{number}.")) for number in range(count)]
        weights[first.replace(".experts.0.", ".experts.")] = np.stack(experts)
    tensors = {}
    for name, values in weights.items():
        if architecture == "llama" and ("q_proj" in name or "k_proj" in name):
            halves = values.reshape(-1, 2, config["head_dim"] // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        if architecture == "gemma2" and name.endswith("norm.weight"):
            values = values + 1
        tensors[names.get_name(name, try_suffixes=(".weight", ".bias"))] = values
    return tensors
