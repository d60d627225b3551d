"""A run asks for one audit, or for one of each of several targets. The page works on both alike."""

from pathlib import Path

from audit_core.run.runner import AuditRequest, Prepared, prepare, run
from audit_core.run.several import PreparedTargets, TargetsRequest, prepare_targets, run_targets
from audit_core.runtime import OnProgress

Request = AuditRequest | TargetsRequest
# With every look-up made and every tokenizer loaded, so that all that is left needs the models.
Ready = Prepared | PreparedTargets


def make_ready(request: Request, on_progress: OnProgress = lambda progress: None) -> Ready:
    if isinstance(request, TargetsRequest):
        return prepare_targets(request, on_progress)
    return prepare(request, on_progress)


def audits_of(ready: Ready) -> list[Prepared]:
    return ready.audits if isinstance(ready, PreparedTargets) else [ready]


def report_to(ready: Ready, on_progress: OnProgress) -> None:
    for audit in audits_of(ready):
        audit.lab.work.on_progress = on_progress


def fulfil(ready: Ready, on_progress: OnProgress) -> Path:
    """Run it, and return the folder of its result."""
    report_to(ready, on_progress)
    if isinstance(ready, PreparedTargets):
        run_targets(ready)
    else:
        run(ready)
    return ready.folder.path
