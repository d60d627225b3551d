"""What identifies the graders and the method that made a record, so that `verify` knows when it holds the same."""

import inspect
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from audit_core.checks.registry import built_in_checks, installed_checks, outside_files
from audit_core.module import Method
from audit_core.record import Finding
from audit_core.record.storage import file_hash
from audit_core.runtime import ASSETS, ROOT, digest

_CORE = Path(__file__).parents[1]
_NO_PART_OF_A_METHOD = ("examples", "page", "report")  # Folders of assets.


def method_versions(method: Method, findings: Iterable[Finding]) -> dict[str, str]:
    """A hash of the code and data that grade replies and draw conclusions, and each grading library's version."""
    files = {
        *(_CORE / "checks").rglob("*.py"),
        *(_CORE / "measures").rglob("*.py"),
        *(_CORE / "judges").rglob("*.py"),
        *(_CORE / "prompts" / "calls").rglob("*.py"),
        *(_CORE / "stats").rglob("*.py"),
        *(path for path in ASSETS.rglob("*.*") if path.relative_to(ASSETS).parts[0] not in _NO_PART_OF_A_METHOD),
        *_own_files(method),
    }
    hashes = sorted(file_hash(path) for path in files if path.is_file())
    versions = {"method": digest(hashes), "regex": version("regex")}
    for name in sorted({*built_in_checks(), *(finding.check for finding in findings if finding.check)}):
        versions |= check_versions(name)
    return versions


def check_versions(name: str) -> dict[str, str]:
    """The versions of a check's libraries and, if it is another package's, a hash of its files."""
    check = installed_checks().get(name)
    if not check:
        return {f"check {name}": "not installed"}
    versions = {library: version(library) for library in check.libraries}
    if name not in built_in_checks():
        versions[f"check {name}"] = digest(sorted(map(file_hash, outside_files(check))))
    return versions


def _own_files(method: Method) -> set[Path]:
    """The files that define its steps and, for a built-in module, the rest of its folder."""
    files = {Path(getattr(inspect.getmodule(step), "__file__", "")) for step in (method.recount, method.conclude)}
    for folder in (ROOT / "modules").iterdir():
        if any(path.is_relative_to(folder) for path in files):
            files.update(folder.rglob("*.py"))
    return files
