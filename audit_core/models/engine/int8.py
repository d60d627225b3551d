"""Linear layers that multiply in 8-bit integers on a CPU, for helpers and judges, whose cost is in reading."""

import os
from collections import Counter
from functools import cache

import torch
from scipy.linalg import hadamard
from torch import nn

from audit_core.models.engine.layers import replace_layers
from audit_core.models.engine.memory import discard
from audit_core.models.engine.packing import pack_linear_layers

BLOCK = 64
_TYPICAL_ROWS = 256  # Only a hint for the weight layout.


def cpu_has_int8() -> bool:
    return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported())


def _largest_weight() -> int:
    """Without VNNI, oneDNN adds pairs of products in 16 bits, which only weights of 7 bits cannot overflow."""
    is_held_to_avx2 = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() == "AVX2"
    return 127 if torch.cpu._is_vnni_supported() and not is_held_to_avx2 else 63


@cache
def _rotation(dtype: torch.dtype) -> nn.Module:
    layer = nn.Sequential(nn.Linear(BLOCK, BLOCK, bias=False, device="meta"))
    layer[0].weight = nn.Parameter(torch.tensor(hadamard(BLOCK) / BLOCK**0.5, dtype=dtype), requires_grad=False)
    pack_linear_layers(layer)
    return layer[0]


def _rotated(rows: torch.Tensor, limit: int = 127) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows rotated, and for each the scale that brings it within `limit` of zero.

    A few channels of a language model are huge, and would leave the rest no precision. Rotating blocks of channels
    spreads them out, and changes no product so long as weights and inputs are rotated alike.
    """
    rotated = _rotation(rows.dtype)(rows.reshape(-1, BLOCK)).view(rows.shape).float()
    largest = torch.maximum(rotated.amax(1, keepdim=True), -rotated.amin(1, keepdim=True))
    return rotated, largest.clamp_min(1e-12) / limit


class QuantisedInputs:
    """The last input, quantised. Several layers in a row read the same one."""

    def __init__(self) -> None:
        self._last: tuple[torch.Tensor, torch.Tensor, torch.Tensor] | None = None

    def quantised(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if self._last is None or self._last[0] is not inputs:
            rotated, scales = _rotated(inputs.reshape(-1, inputs.shape[-1]))
            # Zero becomes 128, and the further half makes the cast round to the nearest.
            self._last = inputs, rotated.mul_(1 / scales).add_(128.5).to(torch.uint8), scales.to(inputs.dtype)
        return self._last[1:]


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, inputs: QuantisedInputs, dtype: torch.dtype) -> None:
        super().__init__()
        whole = torch.empty(linear.weight.shape, dtype=torch.int8)
        self._scales, self._zeros = torch.empty(len(whole)), torch.zeros(len(whole), dtype=torch.long)
        # A few rows at a time, which stay in the processor's cache.
        for rows in (slice(start, start + BLOCK) for start in range(0, len(whole), BLOCK)):
            rotated, scales = _rotated(linear.weight.detach()[rows].to(dtype), _largest_weight())
            whole[rows], self._scales[rows, None] = (rotated / scales).round(), scales
        self._packed = torch.ops.onednn.qlinear_prepack(whole, [_TYPICAL_ROWS, linear.in_features])
        self._inputs, self.bias = inputs, linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        whole, scales = self._inputs.quantised(inputs)
        outputs = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, inputs.dtype, "none", [], ""
        )
        outputs = outputs.mul_(scales).view(*inputs.shape[:-1], -1)
        return outputs if self.bias is None else outputs.add_(self.bias)


def quantise_linear_layers(model: nn.Module, dtype: torch.dtype) -> None:
    """For inference on inputs of `dtype`. Those layers' own weights are destroyed."""
    inputs = QuantisedInputs()
    uses = Counter(id(parameter) for _, parameter in model.named_parameters(remove_duplicate=False))

    def quantised(linear: nn.Linear) -> nn.Module:
        if linear.in_features % BLOCK:
            return linear
        layer = Int8Linear(linear, inputs, dtype)
        if uses[id(linear.weight)] == 1:
            discard(linear.weight)
        return layer

    replace_layers(model, nn.Linear, quantised)
    # What is left may be a view of the checkpoint's file, and would keep all of it mapped.
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()
