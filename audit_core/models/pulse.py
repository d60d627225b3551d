"""Progress from inside a batch, which on a CPU can last a minute."""

import time
from dataclasses import replace

from audit_core.progress import Progress
from audit_core.work import Work

SECONDS = 1.0


class Pulse:
    """Listens to the stage that `self.work.remember` reports, and fills in between its batches."""

    def __init__(self, work: Work) -> None:
        self.work = replace(work, on_progress=self._relay)
        self._on_progress = work.on_progress
        self._last = Progress("")
        self._first_done: int | None = None
        self._started = self._beaten = 0.0

    def begin(self) -> None:
        """Start the clock, once the weights are loaded."""
        if self._first_done is None:
            self._first_done, self._started = self._last.done, time.monotonic()
            self._relay(self._last)

    def beat(self, done_in_batch: float) -> None:
        now = time.monotonic()
        if now - self._beaten >= SECONDS:
            self._beaten, done = now, self._last.done + done_in_batch
            made = done - (self._first_done or 0)
            left = (now - self._started) / made * (self._last.total - done) if made >= 1 else None
            self._on_progress(replace(self._last, done=int(done), seconds_left=left))

    def _relay(self, progress: Progress) -> None:
        self._last, self._beaten = progress, time.monotonic()
        self._on_progress(progress)
