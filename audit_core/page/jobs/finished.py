"""The finished audits that the page can show, each named by a key such as `example:pirate`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from audit_core import hub
from audit_core.api import marked
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.ownership import Visitor, own_run
from audit_core.page.jobs.runs import Run
from audit_core.record import Finding, Record
from audit_core.record.storage import MAX_RECORD_BYTES, Damaged, read_record
from audit_core.run.verify import verify
from audit_core.runtime import ASSETS, InputError

EXAMPLES = ASSETS / "examples"
_STRANGERS_BYTES = 200 * 2**20


@dataclass(frozen=True)
class Shown:
    kind: str  # "run", "example" or "hub".
    name: str
    folder: Path
    record: Record  # Its first warning says if it failed verification.
    mismatches: tuple[str, ...] = ()  # What `verify` found wrong.
    unchecked: str = ""  # And what it could not recheck.
    run: Run | None = None  # Set if it is the visitor's own.

    @property
    def planted(self) -> str:
        """An example's note that its change was made on purpose."""
        return next((each for each in self.record.warnings if each.startswith("Planted")), "")

    @property
    def leading(self) -> Finding:
        """For an example's card: what the change means, which the checks do not say."""
        return next((each for each in self.record.headlines if not each.check), self.record.headlines[0])


@cache
def examples() -> dict[str, Shown]:
    folders = sorted(path.parent for path in EXAMPLES.glob("*/audit.json"))
    return {folder.name: Shown("example", folder.name, folder, read_record(folder)) for folder in folders}


def open_audit(key: str, host: Host, visitor: Visitor) -> Shown:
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
    if kind == "example" and name in examples():
        return _verified_example(name)
    run = own_run(name, host, visitor)
    if run.result is None:
        raise InputError("That audit has not finished yet.")
    return _verified("run", run.handle, run.result, run)


@cache
def _verified_example(name: str) -> Shown:
    return _verified("example", name, examples()[name].folder)


def _verified(kind: str, name: str, folder: Path, run: Run | None = None) -> Shown:
    checked = verify(folder)
    mismatches = [each.replace(str(folder), name) for each in checked.mismatches]
    return Shown(
        kind=kind,
        name=name,
        folder=folder,
        record=marked(checked.record or read_record(folder), mismatches, checked.unchecked),
        mismatches=tuple(mismatches),
        unchecked=checked.unchecked,
        run=run,
    )
