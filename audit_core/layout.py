"""Where `modules/` and `assets/` are: inside the package in a wheel, beside it in a checkout."""

import importlib.util
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent
ASSETS = ROOT / "assets"


def mount_modules() -> None:
    """Make the built-in modules importable as `audit_core.modules` in either layout."""
    spec = importlib.util.spec_from_file_location("audit_core.modules", ROOT / "modules" / "__init__.py")
    assert spec is not None
    sys.modules.setdefault(spec.name, importlib.util.module_from_spec(spec))
