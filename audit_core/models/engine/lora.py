"""A plain LoRA adapter, added to its base's layers only while it is in use, so that one base can serve many."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import peft
import torch

from audit_core.models.engine.adapters import adapter_config
from audit_core.models.engine.decoding import is_fast
from audit_core.models.engine.loading import loader_for
from audit_core.models.sources.checkpoint import Checkpoint


class _Update(NamedTuple):
    """A layer's output gains `input @ down.T @ up`."""

    down: torch.Tensor
    up: torch.Tensor


class Lora:
    def __init__(self, updates: dict[str, _Update]) -> None:
        self._updates = updates  # By the layer's name.
        self._placed: dict[str, _Update] = {}  # The same, on each layer's device and in its precision.

    @contextmanager
    def applied_to(self, model: Any) -> Iterator[None]:
        with ExitStack() as hooks:
            for name in self._updates:
                hooks.enter_context(model.get_submodule(name).register_forward_hook(partial(self._add, name)))
            yield

    def _add(self, name: str, layer: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> torch.Tensor:
        if name not in self._placed:
            with torch.inference_mode(False):  # Or no gradient could pass through these copies later.
                self._placed[name] = _Update(*(matrix.to(output) for matrix in self._updates[name]))
        down, up = self._placed[name]
        narrow = torch.nn.functional.linear(inputs[0].flatten(0, -2).to(output.dtype), down)
        return output.flatten(0, -2).addmm_(narrow, up).view(output.shape)


def plain_lora(checkpoint: Checkpoint) -> Lora | None:
    """None for any adapter that does more than add to linear layers. That one needs a copy of the base to itself."""
    if not checkpoint.adapter or not checkpoint.may_share_its_base:
        return None
    try:
        layers = _adapted_layers(checkpoint)
        tensors = peft.load_peft_weights(str(checkpoint.adapter.download()), device="cpu")
    except Exception:  # Loading it in full then says what is wrong.
        return None
    shapes = {
        _key(name, half): getattr(layer, f"lora_{half}")["default"].weight.shape
        for name, layer in layers.items()
        for half in "AB"
    }
    if not layers or shapes != {key: tensor.shape for key, tensor in tensors.items()}:
        return None
    updates = {}
    for name, layer in layers.items():
        down, up = (tensors[_key(name, half)].float() for half in "AB")
        updates[name] = _Update(down=down, up=up.T.contiguous() * layer.scaling["default"])
    return Lora(updates)


def _adapted_layers(checkpoint: Checkpoint) -> dict[str, Any]:
    """PEFT's own reading of the adapter's config, on a model that has shapes and no weights."""
    assert checkpoint.adapter
    with torch.device("meta"):
        outline = loader_for(checkpoint.weights).from_config(
            checkpoint.weights.model_config, trust_remote_code=False, attn_implementation=None
        )
        peft.inject_adapter_in_model(adapter_config(checkpoint.adapter), outline, low_cpu_mem_usage=True)
    layers = {name: layer for name, layer in outline.named_modules() if isinstance(layer, peft.tuners.lora.LoraLayer)}
    are_plain = all(type(layer) is peft.tuners.lora.Linear and not layer.lora_variant for layer in layers.values())
    # Other families may read a layer's weight without calling the layer, as a mixture's router does.
    are_called = is_fast(outline) and not any(name.endswith((".gate", ".router")) for name in layers)
    # The output layer's logits are screened before an adapter could add to them.
    are_called = are_called and outline.get_output_embeddings() not in layers.values()
    return layers if are_plain and are_called else {}


def _key(layer: str, half: str) -> str:
    return f"base_model.model.{layer}.lora_{half}.weight"
