"""Which of the two audited models stay in memory between one piece of work and the next."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from audit_core.models.backend import Backend
from audit_core.record import Side

_MOST_SHARE_HELD = 0.45  # Of memory, for both models' weights.


class Residence:
    """Lends out one side's model at a time, and frees its weights afterwards unless both are being held."""

    def __init__(self, models: Mapping[Side, Backend]) -> None:
        self._models = models
        self._holding = False

    @contextmanager
    def using(self, side: Side) -> Iterator[Backend]:
        try:
            yield self._models[side]
        finally:
            if not self._holding:
                self._models[side].release()

    @contextmanager
    def holding_both(self) -> Iterator[None]:
        """Keep both in memory if they fit with room to spare, for work that goes back and forth between them."""
        if self._holding:
            yield
            return
        distinct = set(self._models.values())  # A model that is audited against itself is loaded once.
        share = sum(model.setup.placement.share_of_memory for model in distinct if model.setup)
        self._holding = len(distinct) == 1 or share < _MOST_SHARE_HELD
        try:
            yield
        finally:
            self._holding = False
            for model in distinct:
                model.release()
