"""Sidelight: plain, validated sentences on how two language models differ."""

from audit_core import layout
from audit_core.api import audit, compare, load, publish
from audit_core.errors import InputError, SidelightError
from audit_core.progress import Progress
from audit_core.record import Finding, Record

__version__ = "0.1.0"
__all__ = [
    "Finding",
    "InputError",
    "Progress",
    "Record",
    "SidelightError",
    "audit",
    "compare",
    "load",
    "publish",
]

layout.mount_modules()
