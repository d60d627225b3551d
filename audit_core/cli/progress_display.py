"""Progress on stderr: one live line in a terminal, occasional plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from audit_core.report.escaping import one_line
from audit_core.runtime import OnProgress, Progress

_SECONDS_BETWEEN_LOG_LINES = 15


def describe(progress: Progress) -> str:
    line = one_line(f"{progress.target} · {progress.stage}" if progress.target else progress.stage)
    if progress.total:
        line += f": {progress.done:,} of {progress.total:,}"
    if progress.seconds_left:
        minutes, seconds = divmod(round(progress.seconds_left), 60)
        line += f", about {minutes}:{seconds:02} left"
    return line


@contextmanager
def progress_display() -> Iterator[OnProgress]:
    console = Console(stderr=True)
    if console.is_terminal:
        with console.status("Starting") as status:
            yield lambda progress: (console.print if progress.notice else status.update)(Text(describe(progress)))
        return
    stage, shown_at = "", 0.0

    def log(progress: Progress) -> None:
        nonlocal stage, shown_at
        # A log stays empty until the checks have passed, so that bad input leaves one sentence in it.
        if not stage:
            stage = progress.stage
        elif progress.stage != stage or time.monotonic() - shown_at > _SECONDS_BETWEEN_LOG_LINES:
            stage, shown_at = progress.stage, time.monotonic()
            print(describe(progress), file=sys.stderr, flush=True)

    yield log
