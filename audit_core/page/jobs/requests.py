"""A run asks for one audit, or for one of each of several targets. The page works on both alike."""

from pathlib import Path

from audit_core.run.runner import AuditRequest, Prepared, prepare, run
from audit_core.run.several import TargetsRequest, prepare_targets, run_targets
from audit_core.runtime import OnProgress

Request = AuditRequest | TargetsRequest


def prepare_audits(request: Request, on_progress: OnProgress = lambda progress: None) -> list[Prepared]:
    if isinstance(request, TargetsRequest):
        return prepare_targets(request, on_progress).audits
    return [prepare(request, on_progress)]


def fulfil(request: Request, on_progress: OnProgress) -> Path:
    """Run it, and return the folder of its result."""
    if isinstance(request, TargetsRequest):
        targets = prepare_targets(request, on_progress)
        run_targets(targets)
        return targets.folder.path
    prepared = prepare(request, on_progress)
    run(prepared)
    return prepared.folder.path
