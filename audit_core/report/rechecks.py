"""The result of rechecking findings on other checkpoints, as a page and as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from audit_core.record import Finding, Record
from audit_core.report import figures
from audit_core.report.escaping import one_line
from audit_core.report.html import TEMPLATES
from audit_core.report.wording import sentence

Status = Literal["gone", "smaller", "still-there", "undecided"]
_WIDTH, _HEIGHT = 600, 100


@dataclass(frozen=True)
class Recheck:
    finding: str  # Its ID.
    claim: str
    statement: str
    target: str
    rate: float | None  # None if no reply could be scored.
    base_rate: float  # These two are of the stored replies, scored again by the checkpoint's grader.
    audited_rate: float
    status: Status
    prompts: int


class _Point(NamedTuple):
    x: float
    y: float
    number: int  # The checkpoint's place, from 1.
    row: Recheck


@dataclass(frozen=True)
class _Plot:
    finding: Finding
    rows: list[Recheck]

    def rate(self, value: float | None) -> str:
        if value is None:
            return "–"
        return figures.amount(value) if self.finding.unit else figures.percent(value)

    def y(self, value: float) -> float:
        top = max(rate for row in self.rows for rate in (row.base_rate, row.audited_rate, row.rate or 0)) or 1
        return round(_HEIGHT * (1 - value / top), 1)

    @property
    def points(self) -> list[_Point]:
        step = _WIDTH / len(self.rows)
        return [
            _Point(x=round(step * (number - 0.5), 1), y=self.y(row.rate), number=number, row=row)
            for number, row in enumerate(self.rows, 1)
            if row.rate is not None
        ]


def render_rechecks(record: Record, rows: Sequence[Recheck]) -> str:
    return TEMPLATES.get_template("recheck.html").render(record=record, plots=_plots(record, rows))


def rechecks_text(record: Record, rows: Sequence[Recheck]) -> str:
    lines = []
    for plot in _plots(record, rows):
        lines.append(one_line(f"{plot.finding.id}. {sentence(plot.finding)}"))
        first = plot.rows[0]
        rates = figures.change(first.base_rate, first.audited_rate, plot.finding.unit)
        if rates != figures.change(plot.finding.base_rate, plot.finding.target_rate, plot.finding.unit):
            lines.append(f"  Scored again, the stored replies give {rates}.")
        lines += [f"  {row.status:<12} {plot.rate(row.rate):>5}  {one_line(row.target)}" for row in plot.rows]
    return "\n".join(lines)


def _plots(record: Record, rows: Sequence[Recheck]) -> list[_Plot]:
    return [_Plot(finding, [row for row in rows if row.finding == finding.id]) for finding in record.headlines]
