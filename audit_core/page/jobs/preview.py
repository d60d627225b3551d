"""What a submission would take, found from metadata alone before anything is run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from audit_core import hub
from audit_core.models import suggest_bases
from audit_core.page.jobs.history import estimate_here
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.requests import audits_of, make_ready
from audit_core.page.jobs.runs import Run
from audit_core.page.jobs.scheduler import refuse_if_too_large
from audit_core.page.jobs.submission import Submission
from audit_core.page.jobs.zero_gpu import ANONYMOUS_QUOTA_SECONDS, FREE_QUOTA_SECONDS, quota_needed
from audit_core.record import ModelInfo
from audit_core.run.estimate import Estimate, Workload
from audit_core.run.runner import Prepared
from audit_core.runtime import Access, InputError, Token

_FEWEST_PROMPTS_OFFERED = 64


@dataclass(frozen=True, kw_only=True)
class Offer:
    """A smaller audit of the same models."""

    choices: dict[str, Any]  # Those that are changed.
    quota_seconds: float


@dataclass(frozen=True, kw_only=True)
class Quota:
    """The visitor's GPU time on ZeroGPU, in seconds."""

    needed: float
    left: float
    is_known: bool  # Otherwise `left` is a whole day's for their kind of account.
    offer: Offer | None  # The largest audit that fits, if this one does not.

    @property
    def is_enough(self) -> bool:
        return self.needed <= self.left


@dataclass(frozen=True, kw_only=True)
class Preview:
    base: ModelInfo
    targets: list[ModelInfo]
    prompts: int
    estimate: Estimate
    gpu: bool
    quota: Quota | None
    billed_helpers: list[str]  # Those that the visitor pays for by the call.


def preview(submission: Submission, host: Host, token: Token) -> Preview:
    run = Run.create(host, submission)
    try:
        audits = audits_of(make_ready(run.request(host, token)))
        estimate = estimate_here([Workload.of(audit) for audit in audits], host)
        refuse_if_too_large(estimate, host)
        quota = _quota(run.submission, audits, estimate, host, token) if host.zero_gpu else None
    finally:
        run.delete()
    first = audits[0]
    return Preview(
        base=first.lab.audited.base,
        targets=[audit.lab.audited.target for audit in audits],
        prompts=len(first.plan.prompts) + Workload.of(first).later_prompts,
        estimate=estimate,
        gpu=host.gpu,
        quota=quota,
        billed_helpers=sorted({each.id for each in first.lab.helpers.values() if each.source == "server"}),
    )


def with_base(submission: Submission, host: Host, token: Token) -> tuple[Submission, list[str]]:
    """The submission with an empty base filled in from the first target's card, and a merge's other parents."""
    if submission.saved or submission.base or not submission.targets:
        return submission, []
    target = submission.targets[0]
    parents = suggest_bases(target, Access(token, trusted=not host.strangers))
    if not parents:
        raise InputError(f"The card of {target} names no base model. Name the one that it was made from.")
    return submission.model_copy(update={"base": parents[0]}), parents[1:]


def _quota(submission: Submission, audits: Sequence[Prepared], estimate: Estimate, host: Host, token: Token) -> Quota:
    told = hub.gpu_seconds_left(token) if token else None
    whole_day = FREE_QUOTA_SECONDS if token else ANONYMOUS_QUOTA_SECONDS
    left = whole_day if told is None else told
    needed = quota_needed(estimate)
    offers = _smaller_audits(submission, audits, host) if needed > left else ()
    offer = next((each for each in offers if each.quota_seconds <= left), None)
    return Quota(needed=needed, left=left, is_known=told is not None, offer=offer)


def _smaller_audits(submission: Submission, audits: Sequence[Prepared], host: Host) -> Iterator[Offer]:
    """Each is smaller than the last. They are planned with what has been looked up already."""
    first = audits[0]
    changed: dict[str, Any] = {}
    for change in _cuts(first):
        changed = changed | change
        try:
            settings = submission.model_copy(update={"choices": submission.choices | changed}).settings()
            plan = first.method.plan(settings, first.lab.work, None)
        except InputError:  # The module cannot do with so little.
            return
        workloads = [
            replace(
                workload,
                plan=plan,
                settings=settings,
                searching=workload.searching and changed.get("search", True),
                helpers={role: model for role, model in workload.helpers.items() if changed.get(role) != "none"},
            )
            for workload in map(Workload.of, audits)
        ]
        yield Offer(choices=changed, quota_seconds=quota_needed(estimate_here(workloads, host)))


def _cuts(audit: Prepared) -> Iterator[dict[str, Any]]:
    """What to give up, the least missed first."""
    if audit.lab.saved:
        return
    settings = audit.lab.settings
    for preset in {"full": ("standard", "quick"), "standard": ("quick",)}.get(settings.preset, ()):
        yield {"preset": preset}
    if "hypothesizer" in audit.lab.helpers:
        yield {"hypothesizer": "none"}
    if audit.lab.searching:
        yield {"search": False}
    prompts = len(audit.plan.prompts) // 2
    while prompts >= _FEWEST_PROMPTS_OFFERED:
        yield {"max_prompts": prompts}
        prompts //= 2
