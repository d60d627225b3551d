"""Progress, reported through a callback."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """How far one stage has got. `total` is 0 where the stage has no steps to count."""

    stage: str
    done: int = 0
    total: int = 0
    seconds_left: float | None = None


# Called between batches, when all finished work is stored, so it may raise to stop the audit there.
OnProgress = Callable[[Progress], None]


class Stage:
    """Counts one stage's steps and estimates the time that remains."""

    def __init__(self, on_progress: OnProgress, name: str, total: int = 0, done: int = 0) -> None:
        self._on_progress, self._name, self._total = on_progress, name, total
        self._done = self._resumed_at = done
        self._started = time.monotonic()
        on_progress(Progress(name, done, total))

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        pace = (time.monotonic() - self._started) / max(self._done - self._resumed_at, 1)
        self._on_progress(Progress(self._name, self._done, self._total, pace * (self._total - self._done)))
