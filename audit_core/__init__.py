"""Sidelight: plain, validated sentences on how two language models differ."""

from audit_core.api import audit, audit_targets, compare, load, publish
from audit_core.record import Finding, Record
from audit_core.report.target_table import TargetTable
from audit_core.runtime import VERSION, InputError, Progress, SidelightError, paths

__version__ = VERSION
__all__ = [
    "Finding",
    "InputError",
    "Progress",
    "Record",
    "SidelightError",
    "TargetTable",
    "audit",
    "audit_targets",
    "compare",
    "load",
    "publish",
]

paths.mount_modules()
