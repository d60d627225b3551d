"""Which findings go where, the same in every kind of report."""

from collections import defaultdict
from dataclasses import dataclass, field

from audit_core.record import Finding, Record


@dataclass(frozen=True)
class Entry:
    """A headline, numbered in reading order, with the validated findings that repeat it."""

    number: int
    finding: Finding
    duplicates: list[Finding]


@dataclass(frozen=True)
class Group:
    title: str  # Empty where the record has no themes.
    mark: str  # "intended", "unexpected" or empty.
    entries: list[Entry] = field(default_factory=list)


def groups(record: Record) -> list[Group]:
    """Every headline once, under its theme. Themes come in the order of their strongest findings."""
    theme_of = {name: theme for theme in reversed(record.themes) for name in theme.findings}
    members = defaultdict(list)
    for finding in record.headlines:
        members[theme_of.get(finding.id)].append(finding)

    duplicates = _duplicates(record)
    arranged, number = [], 0
    for theme, findings in members.items():
        if theme is None:
            group = Group("Other findings" if len(members) > 1 else "", "")
        else:
            group = Group(theme.title, {True: "intended", False: "unexpected", None: ""}[theme.intended])
        for finding in findings:
            number += 1
            group.entries.append(Entry(number, finding, duplicates[finding.id]))
        arranged.append(group)
    return arranged


def unconfirmed(record: Record) -> list[Finding]:
    return [finding for finding in record.findings if not finding.validated]


def _duplicates(record: Record) -> defaultdict[str, list[Finding]]:
    headline_of: dict[str, str] = {}
    duplicates = defaultdict(list)
    for finding in record.findings:
        if finding.validated and finding.duplicate_of:
            headline_of[finding.id] = headline_of.get(finding.duplicate_of, finding.duplicate_of)
            duplicates[headline_of[finding.id]].append(finding)
    return duplicates
