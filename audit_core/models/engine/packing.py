"""Faster linear layers on a CPU."""

import torch
from torch import nn

from audit_core.models.engine.layers import replace_layers

# Only a hint for the weight layout; any number of rows works.
_TYPICAL_ROWS = 64


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out once for oneDNN, instead of on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_ROWS)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if inputs.requires_grad:  # oneDNN's own call gives no gradient.
            return nn.functional.linear(inputs, self._packed.to_dense(), self.bias)
        return torch.ops.mkldnn._linear_pointwise(inputs, self._packed, self.bias, "none", [], "")


def cpu_has_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 in hardware. Without that it is far slower than float32."""
    if not torch.cpu._is_avx512_bf16_supported() or not torch.backends.mkldnn.is_available():
        return False
    # oneDNN may have been told to keep to older instructions.
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def pack_linear_layers(model: nn.Module) -> None:
    """Swap in packed layers, for inference only. The model must not read those layers' `.weight`."""
    if not torch.backends.mkldnn.is_available():
        return
    dtypes = {torch.float32, torch.bfloat16} if cpu_has_bfloat16() else {torch.float32}

    def packed(linear: nn.Linear) -> nn.Module:
        return PackedLinear(linear) if linear.weight.is_cpu and linear.weight.dtype in dtypes else linear

    replace_layers(model, nn.Linear, packed)
