"""The library's functions. Heavy imports wait inside them, so that importing the package is instant."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audit_core.record import Record
from audit_core.record.storage import altered_files, read_record
from audit_core.report import notebook
from audit_core.run.choices import resolve_settings
from audit_core.runtime import InputError, OnProgress, SidelightError, Token

if TYPE_CHECKING:
    from audit_core.hub import Published
    from audit_core.run.runner import AuditRequest

Location = str | PathLike[str]
Record._views = notebook


def audit(
    base: Location,
    target: Location,
    *,
    out: Location | None = None,
    on_progress: OnProgress | None = None,
    overwrite: bool = False,
    **choices: Any,
) -> Record:
    """Audit `target` against `base`, write the run folder and return its record.

    `choices` are the CLI's flags with underscores, such as `preset="standard"` or `max_prompts=64`.
    """
    settings = resolve_settings(**choices)
    from audit_core.run.runner import AuditRequest, Models

    return _run(AuditRequest(Models(str(base), str(target)), settings, _path(out), overwrite=overwrite), on_progress)


def compare(
    base: Location,
    target: Location | None = None,
    *,
    base_column: str | None = None,
    target_column: str | None = None,
    out: Location | None = None,
    on_progress: OnProgress | None = None,
    overwrite: bool = False,
    **choices: Any,
) -> Record:
    """Audit replies that are already saved: two files, two columns of one file, or a run folder."""
    settings = resolve_settings(saved=True, **choices)
    from audit_core.prompts import ReplyFiles
    from audit_core.run.runner import AuditRequest

    saved = ReplyFiles(Path(base), _path(target), base_column, target_column)
    return _run(AuditRequest(saved, settings, _path(out), overwrite=overwrite), on_progress)


def load(source: Location) -> Record:
    """Read a record from a run folder, a Hub dataset or a shared link.

    A local one's hashes are checked, and one from the Hub is verified. If it fails, its first warning says so.
    """
    folder = find_folder(source)
    return marked(read_record(folder), altered_files(folder)) if Path(source).exists() else load_verified(folder)


def load_verified(folder: Path) -> Record:
    from audit_core.run.verify import verify

    result = verify(folder)
    return marked(result.record or read_record(folder), result.mismatches, result.unchecked)


def publish(
    run: Record | Location,
    dataset: str | None = None,
    *,
    private: bool | None = None,
    token: Token = None,
    replace: bool = True,
) -> "Published":
    """Put a run folder in a Hub dataset. By default it is public only if all that it holds is known to be public.

    With `replace=False`, a dataset that holds another audit is refused.
    """
    from audit_core.hub import upload
    from audit_core.run.privacy import private_by_default

    folder = run.folder if isinstance(run, Record) else Path(run)
    if folder is None:
        raise InputError("This record has no run folder; publish one that audit, compare or load returned.")
    record = publishable(folder)
    if private is None:
        private = private_by_default(record)
    return upload(record, dataset, private, token, replace=replace)


def publishable(folder: Path) -> Record:
    from audit_core.run.verify import verify

    result = verify(folder)
    if result.mismatches:
        raise SidelightError(f"This audit fails verification, so it was not published. {result.mismatches[0]}")
    return result.record or read_record(folder)


def find_folder(source: Location) -> Path:
    """A run folder on this machine, fetched from the Hub if `source` is not one."""
    path = Path(source)
    if path.exists():
        return path if path.is_dir() else path.parent
    if not isinstance(source, str) or "/" not in source or source.startswith((".", "/", "runs/")):
        raise InputError(f"There is no folder {source}; give a run folder, a dataset ID or a shared link.")
    from audit_core.hub import fetch

    return fetch(source)


def marked(record: Record, mismatches: list[str], unchecked: str = "") -> Record:
    """The record with a first warning, if it failed verification or could not be wholly checked."""
    doubt = f"This record fails verification, so do not trust it. {mismatches[0]}" if mismatches else unchecked
    return record.model_copy(update={"warnings": (doubt, *record.warnings)}) if doubt else record


def _run(request: "AuditRequest", on_progress: OnProgress | None) -> Record:
    from audit_core.run.runner import prepare, run

    return run(prepare(request, on_progress) if on_progress else prepare(request))


def _path(location: Location | None) -> Path | None:
    return None if location is None else Path(location)
