"""Older formats, each upgraded to the next as it is read. The files on disk, and so their hashes, stay as they are."""

from collections.abc import Iterable
from typing import Any

from audit_core.record.formats import format_1, format_2
from audit_core.record.rows import Judgment, Reply
from audit_core.record.schema import Record

_UPGRADES = {1: format_1.upgrade, 2: format_2.upgrade}


def upgraded(header: dict[str, Any]) -> dict[str, Any]:
    """The content of audit.json in today's shape. Its `format_version` still says how it is stored."""
    for version, upgrade in _UPGRADES.items():
        if header["format_version"] <= version:
            header = upgrade(header)
    return header


def upgraded_replies(rows: Iterable[Reply], header: Record) -> Iterable[Reply]:
    """The rows of replies.jsonl in today's shape."""
    return format_1.upgrade_replies(rows, header.settings) if header.format_version == 1 else rows


def reports_have_hashes(header: Record) -> bool:
    """Whether the record's reports were written with a hash at their end. No upgrade can supply one."""
    return header.format_version > 1


def upgraded_judgments(rows: Iterable[Judgment], header: Record) -> Iterable[Judgment]:
    """The rows of judgments.jsonl in today's shape. Formats 1 and 2 stored them alike."""
    return format_2.upgrade_judgments(rows, header) if header.format_version <= 2 else rows
