"""A stretch of work on one audit, which ends when the audit does, at a deadline, or on Stop."""

import gc
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from audit_core.page.jobs.requests import Ready, fulfil
from audit_core.runtime import Progress, SidelightError, in_thread

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ending:
    """How a slice ended. A value, since an exception loses its message on leaving a GPU worker.

    "overrun" is a deadline that came in the middle of something that cannot be interrupted, such as a load.
    """

    why: Literal["done", "deadline", "overrun", "stopped", "refused", "failed"]
    message: str = ""
    result: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """The time that a slice has."""

    seconds: float = math.inf
    seconds_per_byte: float = 0  # To load weights.
    grace: float | None = None  # So long after its deadline, the slice ends whatever it is doing.


class Halt(BaseException):
    """Raised from `on_progress`. Like KeyboardInterrupt, it passes any library's `except Exception`."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


def attempt(step: Callable[[], Ending]) -> Ending:
    """Run a step, and turn whatever ends it early into an Ending."""
    try:
        return step()
    except Halt as halt:
        return halt.ending
    except SidelightError as error:
        return Ending("failed", str(error))
    except Exception as error:
        # Its text may name files on this machine, so visitors get only its kind.
        logger.exception("An audit failed")
        return Ending("failed", f"Something unexpected went wrong ({type(error).__name__}). The log has details.")


def work_slice(ready: Ready, stop_file: Path, allowance: Allowance) -> Generator[Progress | Ending, None, None]:
    """Yield progress, then one Ending. Another slice of the same request carries on from the cache.

    After an overrun the work is still going on in its thread, so the caller must end the process.
    """
    deadline = time.monotonic() + allowance.seconds
    events: queue.SimpleQueue[Progress | Ending] = queue.SimpleQueue()
    last_report = time.monotonic()

    def on_progress(progress: Progress) -> None:
        nonlocal last_report
        events.put(progress)
        now = time.monotonic()
        # Within a stage, the next batch should take as long as the last one did.
        next_batch = now - last_report if progress.seconds_left else 0
        last_report = now
        next_load = progress.bytes_to_load * allowance.seconds_per_byte
        if stop_file.exists():
            raise Halt(Ending("stopped"))
        if now + max(next_batch, next_load) > deadline:
            raise Halt(Ending("deadline"))

    def audit() -> Ending:
        return Ending("done", result=fulfil(ready, on_progress))

    def work() -> None:
        ending = attempt(audit)
        gc.collect()  # A GPU worker is kept for the next visitor, so it must hold no weights.
        events.put(ending)

    alarm = threading.Timer(allowance.seconds + (allowance.grace or 0), events.put, [Ending("overrun")])
    if allowance.grace is not None:
        alarm.start()
    in_thread(work)
    try:
        while not isinstance(event := events.get(), Ending):
            yield event
    finally:
        alarm.cancel()
    yield event
