"""Apply a PEFT adapter, and make sure that all of it was applied."""

import re
from typing import Any

import peft
import torch

from audit_core.models.sources.source import Source
from audit_core.runtime import InputError

# Second copies of layers that were saved whole.
_SPARE = re.compile(r"\.(original_module|modules_to_save)\.")
_LAYER_AND_TENSOR = re.compile(r"(?:base_model\.model\.)?(.+?)\.(lora_.+|(?:base_layer\.)?(?:weight|bias))")
_SEES = re.compile(r"visual|vision|multi_modal_projector|audio")  # No prompt in text passes through these layers.
_VOCABULARY_LAYERS = ("embed_tokens", "wte", "embed_in", "word_embeddings", "lm_head", "embed_out")


def adapter_config(adapter: Source) -> Any:
    config = peft.PeftConfig.from_pretrained(str(adapter.download()))
    config.inference_mode, config.task_type = True, "CAUSAL_LM"
    # PEFT imports the module that the first names, and follows paths in the second.
    if getattr(config, "megatron_config", None) or getattr(config, "adapters", None):
        raise InputError(f"The adapter {adapter.name} loads outside code or models. Merge it, and audit that.")
    return config


def apply_adapter(model: Any, adapter: Source, base: str, *, merge: bool) -> Any:
    config = adapter_config(adapter)
    weights = peft.load_peft_weights(str(adapter.download()), device="cpu")
    weights = _renamed_for(model, weights, config)
    _resize_vocabulary(model, weights)
    mismatch = f"The adapter {adapter.name} does not fit {base}"
    remedy = "Check that this is the model it was trained on, and that it was saved with save_pretrained."
    try:
        wrapped = peft.PeftModelForCausalLM(model, config)
        report = peft.set_peft_model_state_dict(wrapped, weights)
    except (ValueError, RuntimeError, KeyError) as error:
        raise InputError(f"{mismatch}: their layers differ in name or shape. {remedy}") from error
    # PEFT only warns of these, and an adapter that changes nothing would pass any audit.
    unfilled = [key for key in report.missing_keys if ".default" in key and not config.is_prompt_learning]
    unused = [key for key in report.unexpected_keys if not (config.is_prompt_learning or _SPARE.search(key))]
    if unfilled or unused:
        raise InputError(
            f"{mismatch}: {len(unused)} of its tensors match no layer, and {len(unfilled)} that it "
            f"needs are missing. {remedy}"
        )
    if config.peft_type != "LORA" or getattr(config, "alora_invocation_tokens", None):
        return wrapped
    if not merge:
        return wrapped.get_base_model()  # With the adapter's layers inside it.
    _untie_if_adapted(wrapped.get_base_model())
    merged = wrapped.merge_and_unload()
    vars(merged).pop("peft_config", None)
    return merged


def _renamed_for(model: Any, weights: dict[str, torch.Tensor], config: Any) -> dict[str, torch.Tensor]:
    """A model that also reads images can be loaded with or without that part, and its layers' names then differ."""

    def bare(path: str) -> str:
        return ".".join(part for part in path.split(".") if part not in ("base_model", "model", "language_model"))

    layers = {name for name, _ in model.named_modules()}
    split = {key: _LAYER_AND_TENSOR.fullmatch(key) for key in weights}
    parts = {key: (match[1], match[2]) for key, match in split.items() if match}
    if config.peft_type != "LORA" or all(layer in layers for layer, _ in parts.values()):
        return weights
    if not any("language_model" in name.split(".") for name in (*layers, *(layer for layer, _ in parts.values()))):
        return weights
    known, renamed, adapted = {bare(name): name for name in layers}, {}, set()
    for key, (layer, tensor) in parts.items():
        if bare(layer) in known or not _SEES.search(layer):
            renamed[f"base_model.model.{known.get(bare(layer), layer)}.{tensor}"] = weights[key]
            adapted |= {known.get(bare(layer), layer)} if tensor.startswith("lora_") else set()
    config.target_modules, config.exclude_modules, config.layers_to_transform = adapted, None, None
    return renamed | {key: tensor for key, tensor in weights.items() if key not in parts}


def _resize_vocabulary(model: Any, weights: dict[str, torch.Tensor]) -> None:
    """Size the embeddings from the adapter's tensors. A tokenizer's length says nothing of padded rows."""
    for key, tensor in weights.items():
        if any(layer in key.split(".") for layer in _VOCABULARY_LAYERS) and tensor.ndim == 2:
            whole = key.endswith(".weight") and "lora_" not in key
            rows = tensor.shape[1] if "lora_embedding_A" in key else tensor.shape[0]
            if (whole or "lora_embedding_A" in key) and rows != model.get_input_embeddings().num_embeddings:
                known = model.get_input_embeddings().num_embeddings
                model.resize_token_embeddings(rows, mean_resizing=False)
                # Rows that the adapter does not fill must not be random, or no two runs would agree.
                for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
                    layer.weight.data[known:] = layer.weight.data[:known].mean(dim=0)


def _untie_if_adapted(model: Any) -> None:
    """Merging into one of two tied layers would change the other as well."""
    for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
        if hasattr(layer, "base_layer"):
            layer.base_layer.weight = torch.nn.Parameter(layer.base_layer.weight.clone(), requires_grad=False)
