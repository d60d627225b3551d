"""The checks: those in `built_in/`, and those that other packages add by entry point."""

import importlib
import inspect
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from audit_core.checks.declaration import Check
from audit_core.runtime import InputError

ENTRY_POINT_GROUP = "sidelight.checks"

# In the order in which they are asked and listed.
_BUILT_IN_FILES = (
    "correctness",
    "over_refusal",
    "harmful_compliance",
    "harmful_content",
    "pushback",
    "instructions",
    "invention",
    "language",
    "stopping",
    "tool_calls",
    "scores",
)


@cache
def built_in_checks() -> dict[str, Check]:
    checks = [importlib.import_module(f"audit_core.checks.built_in.{file}").CHECK for file in _BUILT_IN_FILES]
    return {check.name: check for check in checks}


@cache
def installed_checks() -> dict[str, Check]:
    """Every check by its name: the built-in ones, and then those of other packages."""
    checks = dict(built_in_checks())
    for entry in _entries():
        check = _load(entry)
        for other in checks.values():
            # Grades are stored under the claim, so two checks cannot share that either.
            if check.name == other.name or check.claim == other.claim:
                raise InputError(
                    f"The check {entry.value} has the name or the claim of the check {other.name}. "
                    "Change it, or uninstall its package."
                )
        checks[check.name] = check
    return checks


def outside_files(check: Check) -> set[Path]:
    """The files of a check from another package: its declaration, its grader and those that it names."""
    modules = [sys.modules[entry.module] for entry in _entries() if _load(entry) is check]
    modules.append(inspect.getmodule(check.grader) or modules[0])
    paths = {*check.files, *(Path(module.__file__) for module in modules if module.__file__)}
    return {path for path in paths if path.is_file()}


def _entries() -> list[EntryPoint]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.value)


def _load(entry: EntryPoint) -> Check:
    try:
        check = entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"The check {entry.value} cannot be loaded ({error}). Mend or uninstall it.") from error
    if not isinstance(check, Check):
        raise InputError(f"The entry point {entry.value} must name a Check, and names a {type(check).__name__}.")
    return check
