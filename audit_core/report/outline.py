"""Which findings go where, the same in every kind of report."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from audit_core.record import Finding, Record

_MOST_SHOWN = 12
_MARKS = {True: "intended", False: "unexpected", None: ""}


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
    entries: list[Entry]


def groups(record: Record) -> tuple[list[Group], list[Group]]:
    """Every headline once, under its theme: first those to show, then those to fold away."""
    shown: list[Finding] = []
    folded: list[Finding] = []
    for rank, finding in enumerate(record.headlines):
        # What the user asked about is answered in plain sight, however weak.
        (shown if rank < _MOST_SHOWN or finding.proposer == "user" else folded).append(finding)
    numbers = count(1)
    return _by_theme(shown, record, numbers), _by_theme(folded, record, numbers)


def unconfirmed(record: Record) -> list[Finding]:
    return [finding for finding in record.findings if not finding.validated]


def _by_theme(findings: list[Finding], record: Record, numbers: Iterator[int]) -> list[Group]:
    """Themes come in the order of their strongest findings."""
    theme_of = {name: index for index, theme in reversed(list(enumerate(record.themes))) for name in theme.findings}
    members = defaultdict(list)
    for finding in findings:
        members[theme_of.get(finding.id)].append(finding)
    duplicates = _duplicates(record)
    arranged = []
    for index, found in members.items():
        entries = [Entry(next(numbers), finding, duplicates[finding.id]) for finding in found]
        if index is None:
            arranged.append(Group("Other findings" if len(members) > 1 else "", "", entries))
        else:
            theme = record.themes[index]
            arranged.append(Group(theme.title, _MARKS[theme.intended], entries))
    return arranged


def _duplicates(record: Record) -> defaultdict[str, list[Finding]]:
    headline_of: dict[str, str] = {}
    duplicates = defaultdict(list)
    for finding in record.findings:
        if finding.validated and finding.duplicate_of:
            headline_of[finding.id] = headline_of.get(finding.duplicate_of, finding.duplicate_of)
            duplicates[headline_of[finding.id]].append(finding)
    return duplicates
