"""What a module concludes from its evidence."""

from typing import Literal

from audit_core.record.findings import CheckResult, Finding
from audit_core.record.gate import Gate
from audit_core.record.part import Part
from audit_core.record.significance import Share

Verdict = Literal["differences-found", "none-detected", "inconclusive"]


class Coverage(Part):
    """How hard one context was looked at, and what came of it."""

    context: str
    discovery_prompts: int
    validation_prompts: int
    detectable_gap: float | None = None  # None where there were too few prompts to detect any.
    baseline_auc: float | None = None  # Of a bag-of-words classifier.
    status: str  # Such as "differs here, unexplained".


class ColumnSource(Part):
    """Which scores a heat map's column rests on, where its rows are principals. They are of discovery prompts."""

    wording: str  # The measure's name, with {name} for the row's.
    context: str
    threshold: Share  # The score that counts as yes.


class Grid(Part):
    """A heat map of signed gaps between -1 and 1."""

    title: str
    caption: str
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: tuple[tuple[float | None, ...], ...]  # By row; None where there is too little data.
    marked: tuple[tuple[int, int], ...] = ()  # The row and column of each validated cell.
    sources: tuple[ColumnSource, ...] = ()  # By column. With none, a row names a measure and a column a context.


class Section(Part):
    """Sentences that a module adds to the report under a heading of its own."""

    title: str
    sentences: tuple[str, ...]


class Conclusion(Part):
    """What a module computes from claims, replies and judgments alone. `verify` computes it again."""

    verdict: Verdict
    findings: tuple[Finding, ...]
    detectable_gap: float | None = None  # For a behaviour that shows across all prompts.
    checks: tuple[CheckResult, ...] = ()
    gate: Gate | None = None  # Only where a tolerance was given.
    coverage: tuple[Coverage, ...] = ()
    grids: tuple[Grid, ...] = ()
    observations: tuple[Section, ...] = ()  # Described, but not validated as findings.
    blind_spots: tuple[str, ...] = ()  # What this run could not have seen.
    method: tuple[str, ...] = ()

    @property
    def headlines(self) -> list[Finding]:
        """The validated findings, strongest first, without those that repeat another."""
        return [finding for finding in self.findings if finding.validated and not finding.duplicate_of]
