"""Progress, reported through a callback."""

import time
from collections.abc import Callable
from dataclasses import dataclass

SECONDS_BETWEEN_REPORTS = 1.0


@dataclass(frozen=True)
class Progress:
    """How far one stage has got. `total` is 0 where the stage has no steps to count."""

    stage: str
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    notice: bool = False  # `stage` is then a sentence to keep on the screen.
    target: str = ""  # In an audit of several targets, the one in hand, such as "model-a (1 of 3)".
    bytes_to_load: int = 0  # Of weights, if the stage is about to load them. It reports nothing more until it has.


# Called between batches, when all finished work is stored, so it may raise to stop the audit there.
OnProgress = Callable[[Progress], None]


class Stage:
    """Counts one stage's steps and estimates the time that remains."""

    def __init__(self, on_progress: OnProgress, name: str, total: int = 0, done: int = 0) -> None:
        self._on_progress, self._name, self._total, self._done = on_progress, name, total, done
        self.restart()

    def restart(self) -> None:
        """Announce the stage, and time it from now: after loading weights, for instance."""
        self._first, self._started = self._done, time.monotonic()
        self._report(self._done)

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        self._report(self._done)

    def within_batch(self, steps: float) -> None:
        """Report work that is not stored yet, since a batch on a CPU can last a minute."""
        if time.monotonic() - self._reported >= SECONDS_BETWEEN_REPORTS:
            self._report(self._done + steps)

    def _report(self, done: float) -> None:
        self._reported, made = time.monotonic(), done - self._first
        left = (self._reported - self._started) / made * (self._total - done) if made >= 1 else None
        self._on_progress(Progress(self._name, int(done), self._total, left))
