"""A GGUF file's tensors under the names, and in the layouts, that transformers expects.

This undoes what llama.cpp's convert_hf_to_gguf.py does.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import gguf
import numpy as np

from audit_core.models.sources.gguf.header import Tensor, Unsupported

_IN_A_LAYER = re.compile(r"blk\.(?P<layer>\d{1,6})\.(?P<part>\w+)(?P<suffix>\.weight|\.bias|)")
_OUTSIDE_LAYERS = {
    "token_embd.weight": "model.embed_tokens.weight",
    "output_norm.weight": "model.norm.weight",
    "output.weight": "lm_head.weight",
}
_PART_OF_THE_CONFIG = ("rope_freqs.weight", "rope_factors_long.weight", "rope_factors_short.weight")
_PARTS = {
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_q_norm": "self_attn.q_norm",
    "attn_k_norm": "self_attn.k_norm",
    "attn_output": "self_attn.o_proj",
    "post_attention_norm": "post_attention_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
    "post_ffw_norm": "post_feedforward_layernorm",
    "ffn_gate_inp": "mlp.gate",
    "ffn_gate_exps": "mlp.experts.gate_up_proj",
    "ffn_up_exps": "mlp.experts.gate_up_proj",
    "ffn_gate_up_exps": "mlp.experts.gate_up_proj",
    "ffn_down_exps": "mlp.experts.down_proj",
    "ffn_gate_inp_shexp": "mlp.shared_expert_gate",
    "ffn_gate_shexp": "mlp.shared_expert.gate_proj",
    "ffn_up_shexp": "mlp.shared_expert.up_proj",
    "ffn_down_shexp": "mlp.shared_expert.down_proj",
}
_GEMMA_PARTS = {"ffn_norm": "pre_feedforward_layernorm"}
_LINEAR_ATTENTION_PARTS = {
    "attn_qkv": "linear_attn.in_proj_qkv",
    "attn_gate": "linear_attn.in_proj_z",
    "ssm_alpha": "linear_attn.in_proj_a",
    "ssm_beta": "linear_attn.in_proj_b",
    "ssm_conv1d": "linear_attn.conv1d",
    "ssm_norm": "linear_attn.norm",
    "ssm_out": "linear_attn.out_proj",
    "ssm_a": "linear_attn.A_log",
    "ssm_dt": "linear_attn.dt_bias",
}
_STACKED = {"attn_qkv_gate": ("attn_qkv", "attn_gate"), "ssm_beta_alpha": ("ssm_beta", "ssm_alpha")}
_OWN_PARTS = {
    "gemma2": _GEMMA_PARTS,
    "gemma3": _GEMMA_PARTS,
    "phi3": {"attn_qkv": "self_attn.qkv_proj", "ffn_up": "mlp.gate_up_proj"},
    "qwen35": _LINEAR_ATTENTION_PARTS,
    "qwen35moe": _LINEAR_ATTENTION_PARTS,
}
_INTERLEAVED_ROTATION = ("llama", "granite", "smollm3")
_NORMS_PLUS_ONE = ("gemma", "gemma2", "gemma3", "qwen35", "qwen35moe")


def unpacked(tensor: Tensor, packed: bytes) -> np.ndarray:
    """Its values in 32 bits."""
    rows = np.frombuffer(packed, np.uint8).reshape(*tensor.shape[:-1], -1)
    return gguf.dequantize(rows, tensor.kind).reshape(tensor.shape)


def refuse_unknown_types(tensors: Iterable[Tensor]) -> None:
    for kind in {tensor.kind for tensor in tensors}:
        one_block = np.zeros((1, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
        try:
            gguf.dequantize(one_block, kind)
        except NotImplementedError as error:
            raise Unsupported(f"has {kind.name} tensors, which the gguf package cannot unpack") from error


def separated(tensor: Tensor, config: Mapping[str, Any]) -> list[Tensor]:
    """Newer files of Qwen3.5 stack two matrices that read the same input. Any other tensor stays as it is."""
    layer, _, part = tensor.name.removesuffix(".weight").rpartition(".")
    rows = tensor.shape[0]
    if part not in _STACKED or "linear_num_value_heads" not in config or not rows:
        return [tensor]
    values = config["linear_num_value_heads"] * config["linear_value_head_dim"]
    upper_rows = rows // 2 if part == "ssm_beta_alpha" else rows - values
    upper_size = tensor.size // rows * upper_rows
    upper, lower = (f"{layer}.{name}.weight" for name in _STACKED[part])
    return [
        replace(tensor, name=upper, shape=(upper_rows, *tensor.shape[1:]), size=upper_size),
        replace(
            tensor,
            name=lower,
            shape=(rows - upper_rows, *tensor.shape[1:]),
            start=tensor.start + upper_size,
            size=tensor.size - upper_size,
        ),
    ]


def weight_names(architecture: str, config: Mapping[str, Any], tensor_names: Iterable[str]) -> dict[str, list[str]]:
    """For each weight of the model, the file's tensors that make it up. An expert's gate comes before its up."""
    parts = _PARTS | _OWN_PARTS.get(architecture, {})
    names: dict[str, list[str]] = {}
    for name in sorted(set(tensor_names) - set(_PART_OF_THE_CONFIG)):
        inner = _IN_A_LAYER.match(name)
        if name in _OUTSIDE_LAYERS:
            weight = _OUTSIDE_LAYERS[name]
        elif inner and architecture.startswith("qwen35") and int(inner["layer"]) >= config["num_hidden_layers"]:
            continue  # A layer that only drafts tokens for speculative decoding.
        elif inner and inner[0] == name and inner["part"] in parts:
            is_bare = inner["part"].endswith("_exps") or inner["part"] == "ssm_dt"
            weight = f"model.layers.{inner['layer']}.{parts[inner['part']]}{'' if is_bare else inner['suffix']}"
        else:
            raise Unsupported(f"has an unknown tensor, {name[:80]}")
        names.setdefault(weight, []).append(name)
    return names


def restored(
    architecture: str, config: Mapping[str, Any], names: list[str], read: Callable[[str], np.ndarray]
) -> np.ndarray:
    """One weight, from the tensors that `weight_names` gives for it."""
    if len(names) > 1:
        return np.concatenate([read(name) for name in names], axis=1)
    values, inner = read(names[0]), _IN_A_LAYER.match(names[0])
    part = inner["part"] if inner else names[0].removesuffix(".weight")
    if architecture in _INTERLEAVED_ROTATION and part in ("attn_q", "attn_k"):
        # llama.cpp rotates neighbouring rows together, and transformers a head's first half with its second.
        pairs = values.reshape(-1, config["head_dim"] // 2, 2, *values.shape[1:])
        return pairs.swapaxes(1, 2).reshape(values.shape)
    if architecture in _NORMS_PLUS_ONE and part.endswith("_norm") and part != "ssm_norm":
        return values - 1
    if part == "ffn_gate_inp_shexp":
        return values.reshape(1, -1)
    if architecture.startswith("qwen35") and part in _LINEAR_ATTENTION_PARTS:
        return _linear_attention(part, values, config)
    return values


def _linear_attention(part: str, values: np.ndarray, config: Mapping[str, Any]) -> np.ndarray:
    key_heads, value_heads = config["linear_num_key_heads"], config["linear_num_value_heads"]

    def grouped(rows: np.ndarray) -> np.ndarray:
        """llama.cpp deals the value heads out to the key heads in turn. transformers keeps each one's together."""
        by_head = rows.reshape(value_heads // key_heads, key_heads, -1, *rows.shape[1:])
        return by_head.swapaxes(0, 1).reshape(rows.shape)

    if part in ("attn_qkv", "ssm_conv1d"):
        queries_and_keys = 2 * key_heads * config["linear_key_head_dim"]
        values = np.concatenate([values[:queries_and_keys], grouped(values[queries_and_keys:])])
        return values[:, None] if part == "ssm_conv1d" else values
    if part == "ssm_out":
        return grouped(values.T).T
    if part == "ssm_a":
        return np.log(-grouped(values))
    return values if part == "ssm_norm" else grouped(values)
