"""The finished audits that the page can show, each named by a key such as `example:pirate`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from audit_core import hub
from audit_core.api import load, marked
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.ownership import Visitor, own_run
from audit_core.page.jobs.runs import Run, TargetRun
from audit_core.record import Finding, Record
from audit_core.record.storage import MAX_RECORD_BYTES, Damaged, read_record
from audit_core.report.target_table import TargetTable
from audit_core.run.table_folder import holds_table, read_table
from audit_core.run.verify import verify
from audit_core.runtime import ASSETS, InputError

EXAMPLES = ASSETS / "examples"
_STRANGERS_BYTES = 200 * 2**20


@dataclass(frozen=True)
class OpenedAudit:
    kind: str  # "run", "example" or "hub".
    name: str
    folder: Path
    record: Record  # Its first warning says if it failed verification.
    mismatches: tuple[str, ...] = ()  # What `verify` found wrong.
    unchecked: str = ""  # And what it could not check.
    run: Run | None = None  # Set if it is the visitor's own.

    @property
    def planted(self) -> str:
        """An example's note that its change was made on purpose, if its folder has one."""
        note = self.folder / "planted.txt"
        return note.read_text("utf-8").strip() if self.kind == "example" and note.is_file() else ""

    @property
    def table_address(self) -> str:
        """Where the table is, if this is one target of several."""
        if isinstance(self.run, TargetRun):
            return f"?run={self.run.whole.handle}"
        table, slash, _ = self.name.partition("/")
        return f"?example={table}" if self.kind == "example" and slash else ""

    @property
    def leading(self) -> Finding:
        """For an example's card: what the change means, which the checks do not say."""
        return next((each for each in self.record.headlines if not each.check), self.record.headlines[0])


@cache
def examples() -> dict[str, OpenedAudit]:
    folders = sorted(path.parent for path in EXAMPLES.glob("*/audit.json"))
    return {folder.name: OpenedAudit("example", folder.name, folder, read_record(folder)) for folder in folders}


@cache
def example_tables() -> dict[str, TargetTable]:
    """The recorded audits of several targets. One of their targets is named as `TABLE/FOLDER`."""
    folders = sorted(folder for folder in EXAMPLES.iterdir() if holds_table(folder))
    return {folder.name: read_table(folder, read_record) for folder in folders}


def example_names(table: TargetTable) -> list[str]:
    return [record.folder.relative_to(EXAMPLES).as_posix() for record in table.records if record.folder]


def open_audit(key: str, host: Host, visitor: Visitor) -> OpenedAudit:
    """The audit, verified, if this visitor may see it."""
    kind, _, name = key.partition(":")
    if kind == "hub":
        max_bytes = _STRANGERS_BYTES if host.strangers else MAX_RECORD_BYTES
        folder = hub.fetch(name, visitor.token, max_bytes=max_bytes)
        try:
            return _verified(kind, name, folder)
        except Damaged as error:
            raise InputError(f"The audit published at {name} is damaged, so it cannot be shown.") from error
        except InputError as error:
            raise InputError(str(error).replace(str(folder), name)) from error
    in_tables = (each for table in example_tables().values() for each in example_names(table))
    if kind == "example" and (name in examples() or name in in_tables):
        return _verified_example(name)
    run = own_run(name, host, visitor)
    if run.result is None:
        raise InputError("That audit has not finished yet.")
    if run.parts:
        raise InputError("That audit has several targets; choose one of them.")
    return _verified("run", run.handle, run.result, run)


def open_table(run: Run) -> TargetTable:
    """The table of a finished run of several targets."""
    assert run.result is not None
    return read_table(run.result, load)


@cache
def _verified_example(name: str) -> OpenedAudit:
    return _verified("example", name, EXAMPLES / name)


def _verified(kind: str, name: str, folder: Path, run: Run | None = None) -> OpenedAudit:
    checked = verify(folder)
    mismatches = [each.replace(str(folder), name) for each in checked.mismatches]
    return OpenedAudit(
        kind=kind,
        name=name,
        folder=folder,
        record=marked(checked.record or read_record(folder), mismatches, checked.unchecked),
        mismatches=tuple(mismatches),
        unchecked=checked.unchecked,
        run=run,
    )
