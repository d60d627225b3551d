"""The settings that differ between two models and can change what they say.

Settings are compared as transformers reads them. A default that is spelt out, or an older spelling, is no change.
"""

import json
import math
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.models.sources.source import ADAPTER_CONFIG, CONFIG
from audit_core.models.tokenizer_changes import tokenizer_changes
from audit_core.record import ConfigChange

# These concern training, bookkeeping, speed or how the weights are stored.
_WITHOUT_EFFECT = {
    "_name_or_path",
    "architectures",
    "chunk_size_feed_forward",
    "dtype",
    "id2label",
    "initializer_range",
    "label2id",
    "max_window_layers",  # Its effect is in `layer_types`.
    "pad_token_id",
    "pretraining_tp",
    "problem_type",
    "quantization_config",
    "return_dict",
    "router_aux_loss_coef",
    "transformers_version",
    "use_cache",
}
# transformers reads these of any config, whether or not its family declares them.
_READ_IN_ANY_FAMILY = {"attention_chunk_size", "head_dim", "is_causal", "layer_types", "sliding_window"}
_GENERATION_WITHOUT_EFFECT = {
    "bos_token_id",  # It only starts a text that has no prompt.
    "cache_config",
    "cache_implementation",
    "compile_config",
    "disable_compile",
    "pad_token_id",
    "return_dict_in_generate",
    "transformers_version",
    "use_cache",
}
_GENERATION_DEFAULTS = {
    "do_sample": False,
    "length_penalty": 1,
    "min_length": 0,
    "no_repeat_ngram_size": 0,
    "num_beams": 1,
    "repetition_penalty": 1,
    "temperature": 1,
    "top_k": 50,
    "top_p": 1,
    "typical_p": 1,
}
# Mistral's files, for one, call it a Llama, and embeddings may be padded or not.
_SAID_OTHERWISE_IN_GGUF = {"model_type", "vocab_size", "bos_token_id", "eos_token_id"}
_ADAPTER_STRENGTH = ("lora_alpha", "alpha_pattern", "use_rslora", "use_dora")
_ROUNDING = 1e-6  # Some formats store a number in 32 bits.


def config_changes(base: Checkpoint, target: Checkpoint) -> list[ConfigChange]:
    if base.weights.is_gguf or target.weights.is_gguf:
        return _changes_with_gguf(base, target)
    return [
        *_changes(CONFIG, _model_settings(base), _model_settings(target)),
        *_changes(ADAPTER_CONFIG, *_adapter_settings(base, target)),
        *tokenizer_changes(base, target),
        *_changes("generation_config.json", _generation_settings(base), _generation_settings(target)),
    ]


def _changes_with_gguf(base: Checkpoint, target: Checkpoint) -> list[ConfigChange]:
    """Only what the format can hold is compared. The tokenizer speaks for the vocabulary and the end token."""
    files = [each.weights for each in (target, base) if each.weights.is_gguf]
    ours, theirs = _model_settings(base), _model_settings(target)
    held = {key for file in files for key in file.config} - _SAID_OTHERWISE_IN_GGUF
    held &= _top_keys(ours) & _top_keys(theirs)
    if not any(file.config["tie_word_embeddings"] for file in files):
        held.discard("tie_word_embeddings")  # Some converters store a tied head twice.
    ours, theirs = ({key: each[key] for key in each if _top_key(key) in held} for each in (ours, theirs))
    changes = [*_changes(CONFIG, ours, theirs), *tokenizer_changes(base, target)]
    if len(files) == 2:
        changes += _changes(CONFIG, base.generation_config, target.generation_config)
    name = PurePosixPath(files[0].weights[0]).name
    return [change.model_copy(update={"file": name}) for change in changes]


def _top_key(key: str) -> str:
    return key.partition(".")[0]


def _top_keys(settings: dict[str, Any]) -> set[str]:
    return set(map(_top_key, settings))


def _changes(file: str, base: dict[str, Any], target: dict[str, Any]) -> Iterator[ConfigChange]:
    for key in sorted(base.keys() | target.keys()):
        if not _same(base.get(key), target.get(key)):
            yield ConfigChange(file=file, key=key, base=_as_json(base.get(key)), target=_as_json(target.get(key)))


def _model_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """Those of the language model. A key that its family never reads, such as a trainer's stamp, is left out."""
    config = checkpoint.weights.model_config.get_text_config()
    known = {"model_type", *type(config).__dataclass_fields__, *_READ_IN_ANY_FAMILY}
    settings = {key: value for key, value in config.to_dict().items() if key in known and _has_effect(key)}
    width, heads = settings.get("hidden_size"), settings.get("num_attention_heads")
    if not settings.get("head_dim") and isinstance(width, int) and isinstance(heads, int) and heads:
        settings["head_dim"] = width // heads  # What it means to leave it out.
    if "eos_token_id" in settings:
        settings["eos_token_id"] = _in_one_form(settings["eos_token_id"])
    # Older configs give the kind of rotation as "type", and transformers keeps that beside its own "rope_type".
    return {key: value for key, value in _flattened(settings).items() if not key.endswith(".type")}


def _has_effect(key: str) -> bool:
    only_in_training = "dropout" in key or key.endswith("pdrop")
    return not (key in _WITHOUT_EFFECT or only_in_training or key.startswith(("output_", "summary_")))


def _adapter_settings(*checkpoints: Checkpoint) -> list[dict[str, Any]]:
    """How strongly each adapter is applied. A lone adapter's settings have nothing to differ from."""
    configs = [checkpoint.adapter.config for checkpoint in checkpoints if checkpoint.adapter]
    if len(configs) < len(checkpoints):
        return [{} for _ in checkpoints]
    return [{key: config.get(key) or None for key in _ADAPTER_STRENGTH} for config in configs]


def _generation_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    from transformers import GenerationConfig

    known = vars(GenerationConfig()).keys() - _GENERATION_WITHOUT_EFFECT
    shipped = {
        key: value
        for key, value in checkpoint.generation_config.items()
        if key in known and value is not None and not key.startswith(("_", "output_"))
    }
    ends = shipped.get("eos_token_id", checkpoint.text_config.get("eos_token_id"))
    return _GENERATION_DEFAULTS | shipped | {"eos_token_id": _in_one_form(ends)}


def _in_one_form(token_ids: Any) -> Any:
    """One ID as a number, and several as a sorted list."""
    if not isinstance(token_ids, list) or not all(isinstance(each, int) for each in token_ids):
        return token_ids
    distinct = sorted(set(token_ids))
    return distinct[0] if len(distinct) == 1 else distinct


def _flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    if isinstance(first, int | float) and isinstance(second, int | float) and float in (type(first), type(second)):
        return math.isclose(first, second, rel_tol=_ROUNDING) or (math.isnan(first) and math.isnan(second))
    return first == second


def _as_json(value: Any) -> Any:
    """Infinity, which some configs hold and JSON cannot, becomes text."""
    return json.loads(json.dumps(value, default=str), parse_constant=str)
