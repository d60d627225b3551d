"""What a submission would take, found from metadata alone before anything is run."""

from dataclasses import dataclass

from audit_core.models import suggest_base
from audit_core.page.jobs.estimate import Estimate, estimate_of_all
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.requests import prepare_audits
from audit_core.page.jobs.runs import Run
from audit_core.page.jobs.scheduler import refuse_if_too_large
from audit_core.page.jobs.submission import Submission
from audit_core.page.jobs.zero_gpu import quota_needed
from audit_core.record import ModelInfo
from audit_core.runtime import Access, InputError, Token


@dataclass(frozen=True)
class Preview:
    base: ModelInfo
    targets: list[ModelInfo]
    prompts: int
    estimate: Estimate
    gpu: bool
    quota_seconds: float | None  # On ZeroGPU.


def preview(submission: Submission, host: Host, token: Token) -> Preview:
    run = Run.create(host, submission)
    try:
        audits = prepare_audits(run.request(host, token))
    finally:
        run.delete()
    estimate, first = estimate_of_all(audits, host.gpu), audits[0]
    refuse_if_too_large(estimate, host)
    prompts = len(first.plan.prompts) + first.plan.later_prompts
    quota = quota_needed(estimate) if host.zero_gpu else None
    return Preview(
        base=first.lab.audited.base,
        targets=[audit.lab.audited.target for audit in audits],
        prompts=prompts,
        estimate=estimate,
        gpu=host.gpu,
        quota_seconds=quota,
    )


def with_base(submission: Submission, host: Host, token: Token) -> Submission:
    """The submission with an empty base filled in from the first target's card."""
    if submission.saved or submission.base or not submission.targets:
        return submission
    target = submission.targets[0]
    base = suggest_base(target, Access(token, trusted=not host.strangers))
    if not base:
        raise InputError(f"The card of {target} names no base model. Name the one that it was made from.")
    return submission.model_copy(update={"base": base})
