"""A GGUF file's metadata as a transformers config. A setting that the file lacks gets llama.cpp's default."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from audit_core.models.sources.gguf.header import Tensor, Unsupported

# llama.cpp's name for each architecture that can be opened, and that of transformers.
MODEL_TYPES = {
    "gemma": "gemma",
    "gemma2": "gemma2",
    "gemma3": "gemma3_text",
    "granite": "granite",
    "llama": "llama",  # Mistral, Mixtral and SmolLM2 too.
    "olmo2": "olmo2",
    "phi3": "phi3",
    "qwen2": "qwen2",
    "qwen2moe": "qwen2_moe",
    "qwen3": "qwen3",
    "qwen3moe": "qwen3_moe",
    "qwen35": "qwen3_5_text",
    "qwen35moe": "qwen3_5_moe_text",
    "smollm3": "smollm3",
}
_DEFAULT_THETA = 10_000.0
# The file does not say how attention is scaled. llama.cpp knows the 27B models, which differ, by their depth.
_LAYERS_OF_GEMMA_27B = {"gemma2": 46, "gemma3": 62}
_LLAMA_3_SCALING = {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 8192}


class ConfigBuilder:
    def __init__(
        self, metadata: Mapping[str, Any], tensors: Mapping[str, Tensor], read_tensor: Callable[[str], np.ndarray]
    ) -> None:
        self._metadata, self._tensors, self._read_tensor = metadata, tensors, read_tensor
        self._architecture = str(metadata["general.architecture"])

    def build(self) -> dict[str, Any]:
        if self._architecture.startswith("qwen35"):
            return self._qwen_3_5() | self._of_the_vocabulary()
        width, heads = self._number("embedding_length"), self._number("attention.head_count")
        config = {
            "model_type": MODEL_TYPES[self._architecture],
            "num_hidden_layers": self._number("block_count"),
            "max_position_embeddings": self._number("context_length"),
            "hidden_size": width,
            "intermediate_size": self._number("feed_forward_length"),
            "num_attention_heads": heads,
            "num_key_value_heads": self._number("attention.head_count_kv", heads),
            "head_dim": self._number("attention.key_length", width // max(heads, 1)),
            "rms_norm_eps": self._number("attention.layer_norm_rms_epsilon"),
        }
        config["rope_parameters"] = self._rotation(config)
        return config | self._of_the_vocabulary() | self._of_the_experts() | self._of_the_family(config)

    def _number(self, key: str, default: float | None = None) -> Any:
        full_key = f"{self._architecture}.{key}"
        value = self._metadata.get(full_key, default)
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise Unsupported(f"gives no single number for {full_key}")
        # The shortest decimal that has these 32 bits: 1e-05, and not 9.99999974e-06.
        return float(str(np.float32(value))) if isinstance(value, float) else value

    def _of_the_vocabulary(self) -> dict[str, Any]:
        if "token_embd.weight" not in self._tensors:
            raise Unsupported("has no token embeddings")
        return {
            "vocab_size": self._tensors["token_embd.weight"].shape[0],
            "tie_word_embeddings": "output.weight" not in self._tensors,
            "bos_token_id": self._metadata.get("tokenizer.ggml.bos_token_id"),
            "eos_token_id": self._metadata.get("tokenizer.ggml.eos_token_id"),
            "pad_token_id": None,
        }

    def _of_the_experts(self) -> dict[str, Any]:
        if not (experts := self._number("expert_count", 0)):
            return {}
        config = {"num_experts_per_tok": self._number("expert_used_count")}
        if self._architecture == "llama":
            return config | {"model_type": "mixtral", "num_local_experts": experts}
        config |= {"num_experts": experts, "moe_intermediate_size": self._rows("ffn_down_exps", axis=-1)}
        if self._architecture == "qwen2moe":
            return config | {"norm_topk_prob": False, "shared_expert_intermediate_size": self._rows("ffn_up_shexp")}
        return config | {"norm_topk_prob": True}

    def _rows(self, name: str, axis: int = 0) -> int:
        """A size that older files give only in a tensor's shape."""
        if (tensor := self._tensors.get(f"blk.0.{name}.weight")) is None:
            raise Unsupported(f"has experts, but no {name} in its first layer")
        return tensor.shape[axis]

    def _of_the_family(self, config: dict[str, Any]) -> dict[str, Any]:
        window = self._number("attention.sliding_window", 0) or None
        biases = {"attention_bias": "blk.0.attn_q.bias" in self._tensors}
        match self._architecture:
            case "llama" | "smollm3":
                return biases | {"mlp_bias": "blk.0.ffn_up.bias" in self._tensors, "sliding_window": None}
            case "granite":
                if not self._number("rope.scaling.finetuned", True):
                    raise Unsupported("is a Granite model without rotary positions")
                return biases | {
                    "mlp_bias": "blk.0.ffn_up.bias" in self._tensors,
                    "logits_scaling": self._number("logit_scale"),
                    "residual_multiplier": self._number("residual_scale", 1.0),
                    "embedding_multiplier": self._number("embedding_scale", 1.0),
                    "attention_multiplier": self._number("attention.scale", 0) or config["head_dim"] ** -0.5,
                }
            case "gemma2" | "gemma3":
                return self._gemma(config, window)
            case "olmo2" if window:
                raise Unsupported("is an OLMo 3 model")
            case "phi3":
                original = self._number("rope.scaling.original_context_length", config["max_position_embeddings"])
                return {"sliding_window": window, "original_max_position_embeddings": original}
        return {}

    def _gemma(self, config: dict[str, Any], window: int | None) -> dict[str, Any]:
        is_27b = config["num_hidden_layers"] == _LAYERS_OF_GEMMA_27B[self._architecture]
        scalar = config["hidden_size"] // config["num_attention_heads"] if is_27b else config["head_dim"]
        if self._architecture == "gemma2":
            return {
                "query_pre_attn_scalar": scalar,
                "sliding_window": window or 4096,
                "attn_logit_softcapping": self._number("attn_logit_softcapping", 50.0),
                "final_logit_softcapping": self._number("final_logit_softcapping", 30.0),
            }
        local = {"rope_type": "default", "rope_theta": self._number("rope.freq_base_swa", _DEFAULT_THETA)}
        return {
            "query_pre_attn_scalar": scalar,
            "sliding_window": window or config["max_position_embeddings"],
            "sliding_window_pattern": self._number("attention.sliding_window_pattern", 6) if window else 1,
            "final_logit_softcapping": self._number("final_logit_softcapping", 0) or None,
            "rope_parameters": {"full_attention": config["rope_parameters"], "sliding_attention": local},
        }

    def _qwen_3_5(self) -> dict[str, Any]:
        from transformers.integrations.gguf import get_gguf_config

        # It takes the vocabulary's size from this key, and the embeddings' own size replaces that.
        metadata = {**self._metadata, "tokenizer.ggml.tokens": 0}
        try:
            return get_gguf_config(metadata, tuple(self._tensors))
        except (KeyError, TypeError, ZeroDivisionError) as error:
            raise Unsupported(f"lacks a usable setting ({error})") from error

    def _rotation(self, config: dict[str, Any]) -> dict[str, Any]:
        theta = self._number("rope.freq_base", _DEFAULT_THETA)
        rotation = {"rope_type": "default", "rope_theta": theta}
        if self._architecture == "phi3":
            rotated = self._number("rope.dimension_count", config["head_dim"])
            rotation["partial_rotary_factor"] = rotated / max(config["head_dim"], 1)
        if "rope_freqs.weight" in self._tensors:
            return rotation | self._scaling_by_frequency(theta, config)
        if "rope_factors_long.weight" in self._tensors:
            factors = {f"{span}_factor": self._factors(f"rope_factors_{span}") for span in ("long", "short")}
            return rotation | factors | {"rope_type": "longrope"}
        kind = self._metadata.get(f"{self._architecture}.rope.scaling.type", "linear")
        factor = self._number("rope.scaling.factor", self._number("rope.scale_linear", 0))
        if kind == "none" or factor in (0, 1):
            return rotation
        if kind == "linear":
            return rotation | {"rope_type": "linear", "factor": factor}
        if kind == "yarn":
            original = self._number("rope.scaling.original_context_length", config["max_position_embeddings"])
            return rotation | {"rope_type": "yarn", "factor": factor, "original_max_position_embeddings": original}
        raise Unsupported(f"scales its rotary positions in an unknown way, {str(kind)[:40]}")

    def _scaling_by_frequency(self, theta: float, config: dict[str, Any]) -> dict[str, Any]:
        """Llama 3's scaling is stored as its result, a divisor for each frequency."""
        divisors = self._factors("rope_freqs")
        if np.allclose(divisors, _llama_3_divisors(theta, len(divisors), max(divisors)), rtol=1e-4):
            return {"rope_type": "llama3", "factor": max(divisors), **_LLAMA_3_SCALING}
        # With one list for every length, this kind applies any divisors just as they are.
        return {
            "rope_type": "longrope",
            "short_factor": divisors,
            "long_factor": divisors,
            "factor": 1.0,
            "attention_factor": 1.0,
            "original_max_position_embeddings": config["max_position_embeddings"],
        }

    def _factors(self, name: str) -> list[float]:
        tensor = self._tensors.get(f"{name}.weight")
        if tensor is None or len(tensor.shape) != 1 or not 0 < tensor.size <= 2**16:
            raise Unsupported(f"has no usable {name}")
        return self._read_tensor(tensor.name).tolist()


def _llama_3_divisors(theta: float, count: int, factor: float) -> np.ndarray:
    """Low frequencies are divided by `factor`, high ones are kept, and those between are blended."""
    low, high, context = _LLAMA_3_SCALING.values()
    turns_in_context = context * theta ** (-np.arange(count) / count) / (2 * np.pi)
    kept = np.clip((turns_in_context - low) / (high - low), 0, 1)
    return 1 / ((1 - kept) / factor + kept)
