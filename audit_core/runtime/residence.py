"""Which language models' weights are in memory, and whose turn it is where only one model fits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol, TypeVar

Result = TypeVar("Result")

MOST_SHARE_HELD = 0.7  # Of memory, for the weights of two models or more. The rest is for their batches.


class Weights(Protocol):
    def free(self) -> None: ...


class _Held(NamedTuple):
    weights: Any
    share: float  # Of memory.


class _NotItsTurn(BaseException):
    """A job needs weights that would displace those in memory. No library's `except Exception` may catch it."""


class Residence:
    """Models that run on the same weights, such as a base and its adapters, ask for them by the same key."""

    def __init__(self) -> None:
        self._held: dict[str, _Held] = {}  # The least recently used come first.
        self._holders = 0
        self._in_turns = False

    def holds(self, key: str) -> bool:
        return key in self._held

    def weights(self, key: str, *, share: float, load: Callable[[], Weights]) -> Any:
        """They are loaded if they are not in memory, in the place of any that would leave them too little room."""
        if key not in self._held:
            while self._held and share + sum(each.share for each in self._held.values()) > MOST_SHARE_HELD:
                if self._in_turns:
                    raise _NotItsTurn
                self.free(next(iter(self._held)))
            self._held[key] = _Held(load(), share)
        self._held[key] = self._held.pop(key)
        return self._held[key].weights

    def release(self, key: str) -> None:
        """Free these weights, unless they are being held."""
        if not self._holders:
            self.free(key)

    def free(self, key: str) -> None:
        if key in self._held:
            self._held.pop(key).weights.free()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Meanwhile, weights stay in memory until others need the room."""
        self._holders += 1
        try:
            yield
        finally:
            self._holders -= 1
            for key in list(self._held):
                self.release(key)

    def in_turns(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        """Each job's result. A model does what it can for every job before another takes its place.

        A job that needs the other model is broken off, and later run again from its start. That costs little, since
        all that a model has done for it is in the cache.
        """
        results: dict[int, Result] = {}
        with self.holding():
            while True:
                for place, job in enumerate(jobs):
                    if place not in results:
                        results |= self._unless_broken_off(job, place)
                if len(results) == len(jobs):
                    return [results[place] for place in range(len(jobs))]
                for key in list(self._held):
                    self.free(key)

    def _unless_broken_off(self, job: Callable[[], Result], place: int) -> dict[int, Result]:
        self._in_turns = True
        try:
            return {place: job()}
        except _NotItsTurn:
            return {}
        finally:
            self._in_turns = False
