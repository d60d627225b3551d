"""What identifies the graders and the method that made a record, so that `verify` knows when it holds the same."""

import inspect
from importlib.metadata import version
from pathlib import Path

from audit_core.record.storage import file_hash
from audit_core.run.module import Method
from audit_core.runtime import ASSETS, ROOT, digest

_GRADING_LIBRARIES = (
    "math-verify",
    "latex2sympy2_extended",
    "antlr4-python3-runtime",
    "sympy",
    "dateparser",
    "py3langid",
    "regex",
)
_CORE = Path(__file__).parents[1]
_NO_PART_OF_A_METHOD = ("examples", "page", "report")  # Folders of assets.


def method_versions(method: Method) -> dict[str, str]:
    """A hash of the code and data that grade replies and draw conclusions, and each grading library's version."""
    files = {
        *(_CORE / "measures").rglob("*.py"),
        *(_CORE / "statistics").rglob("*.py"),
        *(path for path in ASSETS.rglob("*.*") if path.relative_to(ASSETS).parts[0] not in _NO_PART_OF_A_METHOD),
        *_own_files(method),
    }
    hashes = sorted(file_hash(path) for path in files if path.is_file())
    return {"method": digest(hashes)} | {name: version(name) for name in _GRADING_LIBRARIES}


def _own_files(method: Method) -> set[Path]:
    """The files that define its steps and, for a built-in module, the rest of its folder."""
    files = {Path(getattr(inspect.getmodule(step), "__file__", "")) for step in (method.recount, method.conclude)}
    for folder in (ROOT / "modules").iterdir():
        if any(path.is_relative_to(folder) for path in files):
            files.update(folder.rglob("*.py"))
    return files
