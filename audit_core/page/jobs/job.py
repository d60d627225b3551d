"""How one audit stands, for the page to show."""

import time
from dataclasses import dataclass, field
from typing import Literal

from audit_core.page.jobs.runs import Run
from audit_core.run.estimate import Estimate
from audit_core.runtime import Progress

# "due" is between steps: the next needs a new request from the browser, whose GPU token is fresh.
State = Literal["due", "working", "paused", "failed", "done"]

WAITING_FOR_TURN = Progress("Waiting for another audit to finish")
WAITING_FOR_GPU = Progress("Waiting for a GPU")


@dataclass
class Job:
    run: Run
    state: State = "due"
    message: str = ""
    stages: dict[str, Progress] = field(default_factory=dict)
    progress: Progress = field(default_factory=lambda: Progress(""))  # The latest.
    estimate: Estimate | None = None
    downloaded: bool = False
    spent: float = 0  # Seconds of work in finished slices, and how many those were.
    slices: int = 0
    overruns: int = 0  # Slices that ran out of time in the middle of a load.
    working_since: float | None = None
    watched: float = field(default_factory=time.monotonic)

    def note(self, progress: Progress) -> None:
        # Waits leave no trace, and a stage that is taken up again moves to the end.
        dropped = {WAITING_FOR_TURN.stage, WAITING_FOR_GPU.stage, progress.stage if progress.total else ""}
        kept = {name: earlier for name, earlier in self.stages.items() if name not in dropped}
        if progress.target != self.progress.target:  # The list is of one target's stages.
            kept = {}
        # Replaced, not changed, since the page reads it from another thread.
        self.stages, self.progress = kept | {progress.stage: progress}, progress

    @property
    def active(self) -> bool:
        return self.state in ("due", "working")

    @property
    def seconds_left(self) -> float | None:
        """By the estimate, but never less than the present stage says. None once the estimate has run out."""
        since = self.working_since
        if self.estimate is None or since is None:
            return None
        left = self.estimate.seconds - self.spent - (time.monotonic() - since)
        return max(left, self.progress.seconds_left or 0) if left > 0 else None
