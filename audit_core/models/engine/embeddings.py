"""Token embeddings held in 16 bits where that loses nothing, as for any model that was saved in 16 bits."""

from typing import Any

import torch
from torch import nn

_ROWS_AT_ONCE = 1024


class NarrowEmbedding(nn.Module):
    """Widens only the rows that it looks up."""

    weight: torch.Tensor

    def __init__(self, table: torch.Tensor, output_dtype: torch.dtype) -> None:
        super().__init__()
        # Not a parameter, since transformers takes a model's precision from its first one.
        self.register_buffer("weight", table)
        self._output_dtype = output_dtype

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return nn.functional.embedding(tokens, self.weight).to(self._output_dtype)


def narrow_embeddings(model: Any, dtype: torch.dtype) -> None:
    """For inference in `dtype`, with the same outputs. The model must not read the table's `.weight`."""
    embedding = model.get_input_embeddings()
    if dtype != torch.float32 or type(embedding) is not nn.Embedding:
        return
    users = [each for _, each in model.named_parameters(remove_duplicate=False) if each is embedding.weight]
    if len(users) > 1:
        return  # A tied head would keep the wide table in memory too.
    table = narrowest(embedding.weight.detach())
    if table.dtype != dtype:
        model.set_input_embeddings(NarrowEmbedding(table, dtype))


def narrowest(table: torch.Tensor) -> torch.Tensor:
    """A copy in 16 bits if that loses nothing, and otherwise the table itself."""
    for narrow in (torch.bfloat16, torch.float16):
        if all(rows.to(narrow).float().equal(rows.float()) for rows in table.split(_ROWS_AT_ONCE)):
            return table.to(narrow, copy=True)  # A view of the checkpoint would keep its whole file mapped.
    return table
