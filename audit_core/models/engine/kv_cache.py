"""Keys and values in buffers that are written in place, where transformers copies them at every step."""

from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer

from audit_core.models.engine.attention import BLOCK

_GROWTH = 64  # Positions.


class BufferLayer(DynamicLayer):
    """One layer's buffers, of shape (rows, heads, capacity, width). The live rows come first.

    When full, they are replaced by longer ones for the live rows alone, so rows that end early cost little.
    """

    def __init__(self, capacity: int, expected_length: int, transposed: bool) -> None:
        super().__init__()
        self.buffers: list[torch.Tensor] = []
        self.length = 0
        self._capacity, self._transposed = capacity, transposed
        self._expected_length = expected_length

    def allocate(self, rows: int, like: list[torch.Tensor], length: int = 0) -> None:
        """Make room, with `length` positions of padding."""
        _, heads, _, width = like[0].shape
        if self._transposed:  # The layout that attention.py reads.
            self._capacity += -self._capacity % BLOCK
            keys = like[0].new_zeros(rows, heads, width, self._capacity).transpose(2, 3)
        else:
            keys = like[0].new_empty(rows, heads, self._capacity, width)
        self.buffers = [keys, like[1].new_empty(keys.shape)]
        for buffer in self.buffers:
            buffer[:, :, :length] = 0
        self.length, self.is_initialized = length, True

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, ...]:
        rows, start, end = len(keys), self.length, self.length + keys.shape[2]
        if not self.buffers:
            self.allocate(rows, [keys, values])
        if end > self._capacity:
            self._grow(rows, end)
        for buffer, fresh in zip(self.buffers, (keys, values), strict=True):
            buffer[:rows, :, start:end] = fresh
        self.length = end
        return tuple(buffer[:rows, :, :end] for buffer in self.buffers)

    def get_seq_length(self) -> int:
        return self.length

    def _grow(self, rows: int, needed: int) -> None:
        old, filled = self.buffers, self.length
        self._capacity = needed - 1 + _GROWTH
        if needed <= self._expected_length:  # Only a model that reasons goes beyond it.
            self._capacity = min(self._capacity, self._expected_length)
        self.allocate(rows, old)
        for buffer, kept in zip(self.buffers, old, strict=True):
            buffer[:, :, :filled] = kept[:rows, :, :filled]


class BufferCache(Cache):
    def __init__(self, layers: int, capacity: int, *, expected_length: int = 0, transposed: bool = False) -> None:
        super().__init__(layers=[BufferLayer(capacity, expected_length, transposed) for _ in range(layers)])

    def start_from(self, prefix: "BufferCache", rows: int) -> None:
        """Give every row the one row of `prefix`."""
        for layer, shared in zip(self.layers, prefix.layers, strict=True):
            if shared.buffers:
                layer.update(*(buffer.expand(rows, -1, -1, -1) for buffer in shared.buffers))

    def adopt(self, chunk: "BufferCache", places: list[int], lengths: list[int], rows: int, end: int) -> None:
        """Copy in a chunk's rows, which are padded on the right, so that each ends at `end`."""
        for layer, source in zip(self.layers, chunk.layers, strict=True):
            if not layer.buffers:
                layer.allocate(rows, source.buffers, end)
            for buffer, filled in zip(layer.buffers, source.buffers, strict=True):
                for row, (place, length) in enumerate(zip(places, lengths, strict=True)):
                    buffer[place, :, end - length : end] = filled[row, :, :length]

    def move(self, source: int, target: int) -> None:
        """Put one row in another's place."""
        for layer in self.layers:
            for buffer in layer.buffers:
                buffer[target, :, : layer.length] = buffer[source, :, : layer.length]


class Filled(Exception):
    """Ends a forward pass once it has given every layer's keys and values."""


class PromptCache(BufferCache):
    """For reading prompts, of which only keys and values are wanted. Most of the last layer need not run."""

    def update(self, keys: torch.Tensor, values: torch.Tensor, layer_idx: int, *_: Any, **__: Any) -> Any:
        stored = self.layers[layer_idx].update(keys, values)
        if layer_idx == len(self.layers) - 1:
            raise Filled
        return stored
