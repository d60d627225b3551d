"""Starting a Job, and following it to its link."""

import os
import queue
import sys
from collections.abc import Iterator
from hashlib import sha256

from huggingface_hub import get_token

from audit_core import hub
from audit_core.hub.jobs import Jobs
from audit_core.remote.order import Order, read_event
from audit_core.remote.parcel import PARCEL, dependencies, pack
from audit_core.remote.quote import Quote
from audit_core.remote.workspace import Workspace
from audit_core.runtime import ASSETS, Access, InputError, OnProgress, Progress, SidelightError, Token, in_thread
from audit_core.runtime.hub_errors import sign_in

_WAITING = Progress("Waiting for the Job's machine, and setting it up")
_SECONDS_BETWEEN_REPORTS = 0.5
_CARRY_ON = "Its work is kept, and the same audit as a Job carries on from there."


class Cancelled(SidelightError):
    """The Job was cancelled, here or on the Hub."""


def token_for_jobs(access: Access) -> str:
    token = get_token() if access.hub_token is None else access.hub_token
    if not token:
        raise InputError(f"A Job runs on your own account, so first {sign_in()}.")
    return token


def launch(order: Order, quote: Quote, access: Access) -> str:
    """The Job's ID. If one is already at work on this very order, it is that one's."""
    token = token_for_jobs(access)
    parcel = pack(order, access)
    label = sha256(parcel).hexdigest()[:12]
    jobs = Jobs(token)
    if job := jobs.under_way(label):
        return job

    workspace = Workspace(f"{hub.user_name(token)}/sidelight-job-{label}", token)
    commit = workspace.open_with(parcel)
    space = os.environ.get("SPACE_ID") or os.environ.get("SIDELIGHT_SPACE")
    return jobs.start(
        code=(ASSETS / "job-start.py").read_text("utf-8"),
        arguments=[workspace.dataset, commit, PARCEL],
        dependencies=dependencies(),
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        flavor=quote.flavor.name,
        seconds=quote.timeout,
        label=label,
        variables={"SIDELIGHT_SPACE": space} if space else {},
        secrets={"HF_TOKEN": token},
    )


def follow(job: str, token: Token, on_progress: OnProgress) -> hub.Published:
    """`on_progress` is called twice a second, and may raise to stop following. The Job itself goes on."""
    jobs = Jobs(token)
    latest = _WAITING
    published = None
    failure = ""
    for line in _with_pauses(jobs.log(job)):
        match read_event(line):
            case "progress", fields:
                latest = Progress(**fields)
            case "published", fields:
                published = hub.Published(**fields)
            case "failed", fields:
                failure = fields["message"]
        on_progress(latest)
    if published:
        return published

    state = jobs.state(job)
    if state.stage == "CANCELED":
        raise Cancelled(f"The Job was cancelled. {_CARRY_ON}")
    cause = failure or state.message or "It gave no reason."
    raise SidelightError(f"The Job ended with no report. {cause} {_CARRY_ON} Its log is at {state.url}")


def _with_pauses(lines: Iterator[str]) -> Iterator[str]:
    """The same lines, with an empty one whenever none has come for a while."""
    arrived: queue.SimpleQueue[str] = queue.SimpleQueue()
    is_wanted = True

    def read() -> None:
        for line in lines:
            if not is_wanted:
                return
            arrived.put(line)

    reading = in_thread(read)
    try:
        while not (reading.done() and arrived.empty()):
            try:
                yield arrived.get(timeout=_SECONDS_BETWEEN_REPORTS)
            except queue.Empty:
                yield ""
    finally:
        is_wanted = False
    reading.result()
