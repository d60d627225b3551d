"""Older formats, each upgraded to the next as it is read. The files on disk, and so their hashes, stay as they are."""

from typing import Any

from audit_core.record.formats import format_1, format_2

_UPGRADES = {1: format_1.upgrade, 2: format_2.upgrade}


def upgraded(header: dict[str, Any]) -> dict[str, Any]:
    """The content of audit.json in today's shape. Its `format_version` still says how it is stored."""
    for version, upgrade in _UPGRADES.items():
        if header["format_version"] <= version:
            header = upgrade(header)
    return header
