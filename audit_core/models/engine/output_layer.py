"""A faster output layer for sampling on a CPU, where it is a fifth of a small model's arithmetic.

Sampling needs only the likeliest tokens. So all tokens are scored roughly, in 8-bit integers, and a shortlist that is
well over the number needed is then scored exactly.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from audit_core.models.engine.embeddings import narrowest
from audit_core.models.engine.int8 import BLOCK, Int8Linear, QuantisedInputs, cpu_has_int8
from audit_core.models.engine.packing import PackedLinear
from audit_core.models.engine.sampling import top_k

_SPARE_TOKENS = 32  # The shortlist is twice the tokens that are needed, and these.
_MOST_NEEDED = 100  # For more, scoring the shortlist would cost what it saves.
_LEAST_VOCABULARY = 16_000


class ScreenedLinear(nn.Module):
    """It is exact for every token, except inside `screening`."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._exact = PackedLinear(linear)
        self._rough = Int8Linear(linear, QuantisedInputs(), torch.float32)
        self._table = narrowest(linear.weight.detach())  # The same weights, by row.
        self.shortlist = 0

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self.shortlist:
            return self._exact(inputs)
        rows = inputs.flatten(0, -2)
        logits = self._rough(rows)
        _, tokens = top_k(logits, self.shortlist)
        exact = torch.stack([self._table[own].float() @ row for own, row in zip(tokens, rows, strict=True)])
        return logits.scatter_(1, tokens, exact).view(*inputs.shape[:-1], -1)


def screen_output_layer(model: Any) -> None:
    """Call it before the other layers are packed."""
    head = model.get_output_embeddings()
    if type(head) is not nn.Linear or head.bias is not None or head.weight.dtype != torch.float32:
        return
    if head.out_features >= _LEAST_VOCABULARY and head.in_features % BLOCK == 0 and cpu_has_int8():
        model.set_output_embeddings(ScreenedLinear(head))


@contextmanager
def screening(model: Any, *, needed: int) -> Iterator[None]:
    """Meanwhile, only each row's `needed` highest logits are sure to be exact."""
    head = model.get_output_embeddings()
    if not isinstance(head, ScreenedLinear) or needed > _MOST_NEEDED:
        yield
        return
    head.shortlist = 2 * needed + _SPARE_TOKENS
    try:
        yield
    finally:
        head.shortlist = 0
