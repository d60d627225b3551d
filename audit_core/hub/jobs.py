"""Hugging Face Jobs, and the quota of ZeroGPU: the calls, and nothing of what an audit is."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from huggingface_hub import HfApi

from audit_core.runtime import SidelightError, Token
from audit_core.runtime.hub_errors import TIMEOUT_SECONDS, call_hub

_UNITS_AN_HOUR = {"second": 3600, "minute": 60, "hour": 1}
_LABEL = "sidelight"
_ATTEMPTS = 2  # The Hub starts a Job once more if its machine fails.
_UNDER_WAY = ("SCHEDULING", "RUNNING")


@dataclass(frozen=True, kw_only=True)
class Flavor:
    """A kind of machine."""

    name: str
    title: str
    gpu: bool
    memory_bytes: float  # Of its GPUs if it has any.
    disk_bytes: float  # 0 where the Hub does not say.
    dollars_an_hour: float


class JobState(NamedTuple):
    stage: str  # In the Hub's words, such as "RUNNING", "COMPLETED" or "CANCELED".
    message: str
    url: str

    @property
    def is_under_way(self) -> bool:
        return self.stage in _UNDER_WAY


def gpu_seconds_left(token: Token) -> float | None:
    """Of the user's ZeroGPU quota for today. None if the Hub will not say, as to a token without `read-billing`."""
    try:
        quota = call_hub(HfApi(token=token).get_zero_gpu_quota, "read the quota", retry=False, seconds=TIMEOUT_SECONDS)
    except SidelightError:
        return None
    return quota.remaining


class Jobs:
    """One user's."""

    def __init__(self, token: Token) -> None:
        self._api = HfApi(token=token)

    def flavors(self) -> list[Flavor]:
        """The cheapest first."""
        listed = call_hub(self._api.list_jobs_hardware, "list the hardware for Jobs", seconds=TIMEOUT_SECONDS)
        flavors = [
            Flavor(
                name=each.name,
                title=each.pretty_name,
                gpu=bool(each.accelerator),
                memory_bytes=_bytes(each.accelerator.vram if each.accelerator else each.ram),
                disk_bytes=_bytes(each.ephemeral_storage),
                dollars_an_hour=each.unit_cost_usd * _UNITS_AN_HOUR[each.unit_label],
            )
            for each in listed
            if each.unit_label in _UNITS_AN_HOUR and (not each.accelerator or each.accelerator.type == "gpu")
        ]
        return sorted(flavors, key=lambda flavor: flavor.dollars_an_hour)

    def under_way(self, label: str) -> str | None:
        """The ID of a Job with this label that has not ended."""
        jobs = call_hub(
            lambda: list(self._api.list_jobs(labels={_LABEL: label})), "list your Jobs", seconds=TIMEOUT_SECONDS
        )
        return next((job.id for job in jobs if job.status.stage in _UNDER_WAY), None)

    def start(
        self,
        *,
        code: str,
        arguments: Sequence[str],
        dependencies: Sequence[str],
        python: str,
        flavor: str,
        seconds: int,
        label: str,
        variables: Mapping[str, str],
        secrets: Mapping[str, str],
    ) -> str:
        """Run Python code in a new environment. Returns the Job's ID."""
        run = partial(
            self._api.run_uv_job,
            "python",
            script_args=["-c", code, *arguments],
            dependencies=list(dependencies),
            python=python,
            flavor=flavor,
            timeout=seconds,
            attempts=_ATTEMPTS,
            name="sidelight-audit",
            labels={_LABEL: label},
            env=dict(variables),
            secrets=dict(secrets),
        )
        # A second try could start a second Job, which would be paid for too.
        return call_hub(run, "start the Job", retry=False, seconds=TIMEOUT_SECONDS).id

    def state(self, job: str) -> JobState:
        found = call_hub(partial(self._api.inspect_job, job_id=job), "ask after the Job", seconds=TIMEOUT_SECONDS)
        return JobState(stage=found.status.stage, message=found.status.message or "", url=found.url)

    def log(self, job: str) -> Iterator[str]:
        """Its lines from the start, as they come, until it ends."""
        lines = iter(self._api.fetch_job_logs(job_id=job, follow=True))
        while (line := call_hub(partial(next, lines, None), "follow the Job", retry=False)) is not None:
            yield line

    def cancel(self, job: str) -> None:
        call_hub(partial(self._api.cancel_job, job_id=job), "cancel the Job", seconds=TIMEOUT_SECONDS)


def _bytes(size: str) -> float:
    """From words such as "24 GB"."""
    found = re.match(r"([\d.]+) ?([GT])", size)
    return float(found[1]) * {"G": 1e9, "T": 1e12}[found[2]] if found else 0
