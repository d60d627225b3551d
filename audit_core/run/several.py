"""Several targets against one base: an ordinary audit of each, and then their table.

The base is sampled once because the audits share a cache. They share one attempt too, so that holds for a server.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from audit_core.record import Record, Settings
from audit_core.report.target_table import TargetTable, distinct_names
from audit_core.run.folder import CARRYING_ON, RunFolder, how_to_carry_on, move_aside
from audit_core.run.runner import AuditRequest, Models, Prepared, examine, run, stopping_plainly
from audit_core.run.table_folder import SharedAttempt, TableFolder, folder_names
from audit_core.runtime import Access, InputError, OnProgress, SidelightError, default_cache_folder, digest


@dataclass(frozen=True)
class TargetsRequest:
    """Like an `AuditRequest`, it can be pickled, and running it again carries on from where it stopped."""

    base: str
    targets: tuple[str, ...]
    settings: Settings
    out: Path | None = None
    cache: Path = field(default_factory=default_cache_folder)
    access: Access = field(default_factory=Access)
    overwrite: bool = False


@dataclass(frozen=True)
class PreparedTargets:
    """A request whose every target has passed every check."""

    audits: list[Prepared]
    names: list[str]
    folder: TableFolder
    overwrite: bool


def prepare_targets(request: TargetsRequest, on_progress: OnProgress = lambda progress: None) -> PreparedTargets:
    """Check all the targets before any is audited, so that a mistyped last one costs no time."""
    if not request.targets:
        raise InputError("Name at least one target.")
    single = AuditRequest(Models(request.base, ""), request.settings, cache=request.cache, access=request.access)
    audits = [examine(replace(single, subject=Models(request.base, target)), on_progress) for target in request.targets]
    identities = [audit.folder.identity for audit in audits]
    names = distinct_names([audit.folder.target for audit in audits])
    for name, identity in zip(names, identities, strict=True):
        if identities.count(identity) > 1:
            raise InputError(f"The target {name} is given twice; leave one out.")

    identity = digest(identities)
    path = request.out or RunFolder.default_path(audits[0].folder.base.id, f"{len(audits)}-targets", identity)
    folder = TableFolder(path, identity)
    folder.refuse_if_taken(overwrite=request.overwrite)
    placed = []
    for audit, name in zip(audits, folder_names(names), strict=True):
        run_folder = replace(audit.folder, path=path / name)
        replace(run_folder, overwrite=request.overwrite).refuse_if_taken()
        placed.append(replace(audit, folder=run_folder))
        audit.lab.work.residence = audits[0].lab.work.residence
    return PreparedTargets(audits=placed, names=names, folder=folder, overwrite=request.overwrite)


def run_targets(prepared: PreparedTargets) -> TargetTable:
    """Audit each target in turn, and write the table. `on_progress` may raise to stop it with nothing lost."""
    folder, runtime = prepared.folder, prepared.audits[0].lab.work
    for audit in prepared.audits:
        audit.lab.work.how_to_carry_on = how_to_carry_on(overwrite=prepared.overwrite)
    # The base is held from one target to the next, as far as there is room, so that its adapters can share it.
    with stopping_plainly(runtime), folder.held(), runtime.residence.holding():
        attempt = _take_up_attempt(prepared)
        records: list[Record] = []
        calls = 0
        for place, audit in enumerate(prepared.audits):
            run_folder = replace(audit.folder, shared_attempt=attempt.id)
            # Whatever a server said for a finished target is as fresh as the rest of this attempt.
            record = run_folder.intact_record() if run_folder.identity in attempt.finished else None
            if record is None:
                audit.lab.work.other_calls = calls
                with _naming_target(audit, prepared.names, place):
                    record = run(replace(audit, folder=run_folder))
                if models := audit.lab.audited.models:
                    models.turns.free_target()
                calls = audit.lab.work.calls_in_this_run
                attempt.finished.append(run_folder.identity)
                folder.note(attempt)
            records.append(record)
        table = folder.finish(records)
        runtime.end_attempt(attempt.id)
    return table


def _take_up_attempt(prepared: PreparedTargets) -> SharedAttempt:
    """The attempt that was interrupted, or else a new one."""
    folder, runtime = prepared.folder, prepared.audits[0].lab.work
    last = folder.last_attempt()
    if last and last.identity == folder.identity and not prepared.overwrite:
        if any(audit.folder.asks_a_server for audit in prepared.audits):
            runtime.on_progress(CARRYING_ON)
        return last
    if last:
        runtime.end_attempt(last.id)
    if prepared.overwrite:
        # All at once, so that no later target's old audit stands in the way of carrying on without the flag.
        for path in (folder.path, *(audit.folder.path for audit in prepared.audits)):
            if (path / "audit.json").exists():
                move_aside(path)
    attempt = SharedAttempt(identity=folder.identity)
    folder.note(attempt)
    return attempt


@contextmanager
def _naming_target(audit: Prepared, names: Sequence[str], place: int) -> Iterator[None]:
    """Have one audit's progress and errors say which target they are about."""
    runtime, report = audit.lab.work, audit.lab.work.on_progress
    target = f"{names[place]} ({place + 1} of {len(names)})"
    runtime.on_progress = lambda progress: report(replace(progress, target=target))
    try:
        yield
    except SidelightError as error:
        error.args = (f"The audit of {target} stopped. {error}",)
        raise
    finally:
        runtime.on_progress = report
