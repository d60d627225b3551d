"""Linear layers that multiply in 32 bits on a CPU, but keep their weights in 16.

Nearly every model was saved in 16 bits, so this changes no result. A step with few rows spends its time fetching the
weights, and here there are half as many bytes to fetch.
"""

import torch
from torch import nn

from audit_core.models.engine.layers import replace_layers

# Half of float16's smallest step. Only tiny bfloat16 weights are rounded at all, and by no more than this, which is
# what float32 does to a weight near 1.
_ROUNDING = 2**-25


class HalfLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach(), None)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if inputs.requires_grad:  # FBGEMM's own call gives no gradient.
            weight, _ = torch.ops.quantized.linear_unpack_fp16(self._packed)
            return nn.functional.linear(inputs, weight, self.bias)
        outputs = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs if self.bias is None else outputs.add_(self.bias)


def cpu_has_half_weights() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm") and torch.cpu._is_avx2_supported()


def halve_linear_layers(model: nn.Module) -> None:
    """Swap in a `HalfLinear` wherever it loses nothing. The model must not read those layers' `.weight`."""
    if cpu_has_half_weights():
        replace_layers(model, nn.Linear, _halved)


def _halved(linear: nn.Linear) -> nn.Module:
    return HalfLinear(linear) if _fits_in_half(linear.weight.detach()) else linear


def _fits_in_half(weight: torch.Tensor) -> bool:
    if weight.dtype != torch.float32:
        return False
    errors = weight.half().float().sub_(weight).abs_()
    return bool(errors.max() <= _ROUNDING)
