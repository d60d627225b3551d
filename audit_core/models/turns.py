"""Lending out the two audited models, so that each is loaded as seldom as memory allows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from audit_core.models.backend import Backend
from audit_core.record import Side
from audit_core.runtime import Runtime
from audit_core.runtime.residence import MOST_SHARE_HELD

Result = TypeVar("Result")

SIDES: tuple[Side, Side] = ("base", "target")


class Turns:
    def __init__(self, models: Mapping[Side, Backend], runtime: Runtime) -> None:
        self._models = models
        self._runtime = runtime

    @property
    def both_fit(self) -> bool:
        """Whether the two can be in memory together, as they always can where they run on the same weights."""
        shares = dict(model.footprint for model in self._models.values())
        return len(shares) == 1 or sum(shares.values()) <= MOST_SHARE_HELD

    @contextmanager
    def using(self, side: Side) -> Iterator[Backend]:
        """Its weights are freed afterwards, unless they are being held."""
        try:
            yield self._models[side]
        finally:
            self._models[side].release()

    def free_target(self) -> None:
        """Even if it is being held, unless it runs on the base's weights."""
        base, target = (self._models[side].footprint[0] for side in SIDES)
        if target != base:
            self._runtime.residence.free(target)

    def each(self, work: Callable[[Side], Result], sides: Sequence[Side] = SIDES) -> dict[Side, Result]:
        """The work's result for each side, in their order. A model that is already in memory goes first."""
        residence = self._runtime.residence
        results = {}
        for side in sorted(sides, key=lambda side: not residence.holds(self._models[side].footprint[0])):
            with self.using(side):
                results[side] = work(side)
        return {side: results[side] for side in sides}
