"""Slices on ZeroGPU, where each is paid for from the visitor's daily quota."""

import math
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cloudpickle
import gradio as gr
import spaces

from audit_core.page.jobs.requests import Ready, report_to
from audit_core.page.jobs.slices import Allowance, Ending, work_slice
from audit_core.run.estimate import Estimate
from audit_core.runtime import Progress

ANONYMOUS_QUOTA_SECONDS = 120
FREE_QUOTA_SECONDS = 300
# Longer calls are reported to be refused for free accounts.
_LONGEST_SLICE = 180
# A slice stops this long before its time is up, since a call that overruns is killed.
_MARGIN = 10
_LEAST_WORK = 20


def shortest_slice(estimate: Estimate) -> int:
    """The fewest seconds worth asking for: enough to load a model and get some work done."""
    return math.ceil(estimate.resume_seconds + _LEAST_WORK + _MARGIN)


def next_slice(estimate: Estimate, spent: float, slices: int) -> int:
    """The seconds to reserve, given the time spent in earlier slices and their number."""
    left = _seconds_left(estimate, spent, slices)
    # Once the estimate has proved short, the number of calls matters more: that is capped too.
    wanted = 1.25 * left + _MARGIN if left > 0 else _LONGEST_SLICE
    return max(min(math.ceil(wanted), _LONGEST_SLICE), shortest_slice(estimate))


def planned_slices(estimate: Estimate) -> list[tuple[int, float]]:
    """The seconds reserved and used by each slice, if the estimate holds."""
    slices: list[tuple[int, float]] = []
    spent = 0.0
    while True:
        left = _seconds_left(estimate, spent, len(slices))
        reserved = next_slice(estimate, spent, len(slices))
        if left <= reserved - _MARGIN:
            return [*slices, (reserved, left)]
        slices.append((reserved, reserved - _MARGIN))
        spent += reserved - _MARGIN


def _seconds_left(estimate: Estimate, spent: float, slices: int) -> float:
    return estimate.seconds + slices * estimate.resume_seconds - spent


def quota_needed(estimate: Estimate) -> float:
    """The least quota with which the audit ends. A last slice is shortened to what is left, so it needs no slack."""
    *_, (_, last) = slices = planned_slices(estimate)
    return sum(used for _, used in slices[:-1]) + max(last + _MARGIN, shortest_slice(estimate))


def _declared(packed: bytes, stop_file: Path, seconds: int, seconds_per_byte: float) -> int:
    """ZeroGPU reserves the declared time multiplied by a factor for its card, and all of that may be used."""
    from spaces.zero.config import get_config

    return int(seconds / get_config()["duration_factor"])


@spaces.GPU(duration=_declared)
def _on_gpu(packed: bytes, stop_file: Path, seconds: int, seconds_per_byte: float) -> Iterator[Progress | Ending]:
    allowance = Allowance(seconds=seconds - _MARGIN, seconds_per_byte=seconds_per_byte, grace=_MARGIN / 2)
    for event in work_slice(cloudpickle.loads(packed), stop_file, allowance):
        yield event
        if isinstance(event, Ending) and event.why == "overrun":
            os._exit(0)  # A load cannot be interrupted, and this worker must not be lent out with one under way.


def gpu_slice(ready: Ready, stop_file: Path, seconds: int, estimate: Estimate) -> Iterator[Progress | Ending]:
    """One slice, shortened to what the visitor's quota allows. It must run in their request's context."""
    report_to(ready, lambda progress: None)
    # A worker may have been forked long ago, so all that was prepared must travel with the call.
    packed = cloudpickle.dumps(ready)
    has_ended = False
    while not has_ended:
        try:
            for event in _on_gpu(packed, stop_file, seconds, estimate.seconds_per_byte):
                has_ended = isinstance(event, Ending)
                yield event
            return
        except gr.Error as error:
            allowed = _seconds_allowed(error, seconds)
            if not has_ended and not shortest_slice(estimate) <= allowed < seconds:
                yield Ending("refused", _explain(error))
                return
            seconds = allowed


def _seconds_allowed(error: gr.Error, reserved: int) -> int:
    if quota := re.search(r"(\d+)s requested vs\. (\d+)s left", error.message):
        return reserved * int(quota[2]) // int(quota[1])
    return reserved * 2 // 3 if error.title == "ZeroGPU illegal duration" else 0


def _explain(error: gr.Error) -> str:
    if error.title == "ZeroGPU quota exceeded":
        wait = re.search(r"Try again in (?:(\d+) days?, )?(\d+):(\d\d):(\d\d)", error.message)
        days, hours, minutes, seconds = map(int, wait.groups("0")) if wait else (0, 0, 0, 0)
        left = timedelta(days, hours=hours, minutes=minutes, seconds=seconds)
        # A time of day, since this may be read hours later. It is rounded up.
        when = f"at {datetime.now(UTC) + left + timedelta(seconds=59):%H:%M UTC on %d %B}" if left else "within a day"
        return (
            f"Your GPU time for today has run out. It comes back {when}; press Continue then. "
            "Signing in to Hugging Face, or a PRO account, gives more at once."
        )
    if error.title == "ZeroGPU illegal duration":
        return (
            "Loading these models takes longer than your account may hold a GPU. "
            "Use a PRO account or smaller models, or run Sidelight on your own machine."
        )
    if error.title == "ZeroGPU worker error":
        return "The GPU worker was cut off, for running over its time or out of memory. Press Continue."
    return "No GPU could be had just now. Press Continue to ask again."
