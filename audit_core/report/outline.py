"""Which findings go where, the same in every kind of report."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

from audit_core.record import Finding, Record, Theme

_MOST_SHOWN = 12
_FEWEST_SHOWN_BESIDE_CHECKS = 6
_HEADINGS = {"worse": "Worse", "better": "Better", None: "Other changes"}
_MARKS = {True: "intended", False: "unexpected", None: ""}


@dataclass(frozen=True)
class Entry:
    """A headline, numbered in reading order, with the validated findings that repeat it."""

    number: int
    finding: Finding
    duplicates: list[Finding]
    theme: str  # Its theme's title, if it has one.
    mark: str  # "intended", "unexpected" or empty.
    precedes_style: bool  # The line on style comes next, in the place of the first finding that it holds.


@dataclass(frozen=True)
class Group:
    title: str
    entries: list[Entry]


def groups(record: Record) -> tuple[list[Group], list[Group]]:
    """Every headline once, in the record's order: first those to show, then those to fold away."""
    themes = {name: theme for theme in reversed(record.themes) for name in theme.findings}
    duplicates = _duplicates(record)
    checks = sum(finding.check is not None for finding in record.headlines)
    most_shown = max(_MOST_SHOWN, checks + _FEWEST_SHOWN_BESIDE_CHECKS)
    in_style_line = style(record)
    style_place = min(max(record.headlines.index(in_style_line[0]), 1), most_shown) if in_style_line else None
    shown: list[Entry] = []
    folded: list[Entry] = []
    for number, finding in enumerate(sorted(record.headlines, key=in_style_line.__contains__), 1):
        theme = themes.get(finding.id) or Theme(title="", findings=())
        entry = Entry(
            number=number,
            finding=finding,
            duplicates=duplicates[finding.id],
            theme=theme.title,
            mark=_MARKS[theme.intended],
            precedes_style=number == style_place,
        )
        # What the user asked about is answered in plain sight, however weak.
        has_room = number <= most_shown and finding not in in_style_line
        if has_room or finding.check or finding.proposer == "user":
            shown.append(entry)
        else:
            folded.append(entry)
    return _grouped(shown), _grouped(folded)


def style(record: Record) -> list[Finding]:
    """The headlines that share one line, so that how replies look does not bury what they say or do."""
    on_meaning = [each for each in record.headlines if not each.is_on_style and each.family != "wording"]
    on_style = [each for each in record.headlines if each.is_on_style and each.proposer != "user"]
    return on_style if on_meaning and len(on_style) > 1 else []


def unconfirmed(record: Record) -> list[Finding]:
    """Without the opposite of a finding, which is ruled out, or the checks, which have their own table."""
    found = {(finding.claim, finding.scope) for finding in record.findings if finding.validated}
    times_tested = Counter((finding.claim, finding.scope) for finding in record.findings)
    listed = []
    for finding in record.findings:
        claim = finding.claim, finding.scope
        if claim in found or finding.check:
            continue
        # A claim that was tested both ways is listed once, in the way that its rates went.
        observed = "more" if finding.target_rate >= finding.base_rate else "less"
        if times_tested[claim] == 1 or finding.direction == observed:
            listed.append(finding)
    return listed


def _grouped(entries: list[Entry]) -> list[Group]:
    headed = any(entry.finding.effect for entry in entries)
    runs = groupby(entries, key=lambda entry: entry.finding.effect)
    return [Group(_HEADINGS[effect] if headed else "", list(run)) for effect, run in runs]


def _duplicates(record: Record) -> defaultdict[str, list[Finding]]:
    headline_of: dict[str, str] = {}
    duplicates = defaultdict(list)
    for finding in record.findings:
        if finding.validated and finding.duplicate_of:
            headline_of[finding.id] = headline_of.get(finding.duplicate_of, finding.duplicate_of)
            duplicates[headline_of[finding.id]].append(finding)
    return duplicates
