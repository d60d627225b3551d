"""What this host's finished runs took, against what they were expected to take. The next estimate learns from it."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, TypeAdapter

from audit_core.page.jobs.host import Host
from audit_core.record.storage import replacing
from audit_core.run.estimate import Estimate, Machine, Part, Seconds, Workload, estimate

_KEPT_RUNS = 20
_FADING = 0.7  # A run counts for this share of the next one, so that a change of hardware is soon forgotten.
_TRUSTED_SECONDS = 0.2  # So that a part that took next to no time teaches next to nothing.
# The timings of a record that make up each part. Whatever they leave of the whole time is "other".
_TIMINGS: dict[Part, tuple[str, ...]] = {
    "loading": ("loading_seconds",),
    "writing": ("generation_seconds",),
    "measuring": ("distance_seconds",),
    "searching": ("search_seconds",),
    "judging": ("judging_seconds", "embedding_seconds"),
    "helping": ("helper_seconds",),
}
_WRITING = threading.Lock()


class _Finished(BaseModel):
    gpu: bool
    module: str
    expected: Seconds
    taken: Seconds
    keys: list[str]  # Of the replies that it left in a cache that later runs share.


_RUNS = TypeAdapter(list[_Finished])


def estimate_here(workloads: Sequence[Workload], host: Host) -> Estimate:
    runs = [run for run in _read(host) if run.gpu == host.gpu]
    alike = [run for run in runs if run.module == workloads[0].settings.module]
    machine = Machine.here(gpu=host.gpu, corrections=_corrections(runs) | _corrections(alike))
    return estimate(workloads, machine, cached={key for run in runs for key in run.keys})


def learn(
    host: Host, expected: Estimate, *, module: str, timings: Sequence[Mapping[str, float]], seconds: float
) -> None:
    """`timings` are those of the run's records, and `seconds` is all the time that it worked."""
    taken: Seconds = {
        part: sum(each.get(name, 0) for each in timings for name in names) for part, names in _TIMINGS.items()
    }
    # An audit that was there already, or was begun before this process, took time that was not seen here.
    if sum(taken.values()) > seconds + 1:
        return
    taken["other"] = max(seconds - sum(taken.values()), 0)
    keys = [] if host.strangers else sorted(expected.keys)
    run = _Finished(gpu=host.gpu, module=module, expected=expected.uncorrected, taken=taken, keys=keys)
    with _WRITING:
        runs = [*_read(host), run][-_KEPT_RUNS:]
        with replacing(_file(host)) as file:
            file.write(_RUNS.dump_json(runs))


def _corrections(runs: Sequence[_Finished]) -> dict[Part, float]:
    """Only for the parts that these runs had."""
    weights = [_FADING**age for age in reversed(range(len(runs)))]
    corrections = {}
    for part in get_args(Part):
        had_it = [(run, weight) for run, weight in zip(runs, weights, strict=True) if run.expected.get(part)]
        expected = sum(weight * run.expected[part] for run, weight in had_it)
        taken = sum(weight * run.taken[part] for run, weight in had_it)
        if had_it:
            corrections[part] = (taken + _TRUSTED_SECONDS) / (expected + _TRUSTED_SECONDS)
    return corrections


def _read(host: Host) -> list[_Finished]:
    return _RUNS.validate_json(_file(host).read_bytes()) if _file(host).is_file() else []


def _file(host: Host) -> Path:
    return host.runs / "history.json"
