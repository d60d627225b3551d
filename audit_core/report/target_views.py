"""The table of several targets as a page, as part of one, and as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from markupsafe import Markup

from audit_core.report import figures, wording
from audit_core.report.escaping import one_line
from audit_core.report.html import TEMPLATES
from audit_core.report.provenance import full_name
from audit_core.report.target_plot import plot
from audit_core.report.target_table import TargetRow, TargetTable

_UNKNOWN = "–"
_GATES = {"passed": "gate passed", "failed": "gate failed", "unsettled": "gate not settled"}


@dataclass(frozen=True)
class Cells:
    """One row, in words."""

    row: TargetRow
    size: str
    kl: str
    kl_p99: str
    noise_floor: str  # Empty unless the models ran in 8 bits.
    top_token: str
    identical: str
    verdict: str
    gate: str


def render_table_html(table: TargetTable, *, linked: bool = True) -> str:
    """A whole page that works offline. If `linked`, each target leads to the report in its run folder."""
    links = {}
    if linked:
        links = {row.name: f"./{quote(row.record.folder.name)}/report.html" for row in table.rows if row.record.folder}
    body = Markup(_body(table, links=links, picks={}))
    return TEMPLATES.get_template("targets-page.html").render(table=table, body=body)


def render_table_fragment(table: TargetTable, addresses: Sequence[str]) -> str:
    """One element for a page that loads `REPORT_CSS`. Each target is a button that holds its address."""
    picks = {row.name: address for row, address in zip(table.rows, addresses, strict=True)}
    # A host page may run its own templates over this, and theirs all open with a brace.
    return _body(table, links={}, picks=picks).replace("{", "&#123;")


def render_table_text(table: TargetTable) -> str:
    grid = [["Target", "Size", "KL", "Same top token", "Identical replies", "Checks", "Verdict"]]
    for cells in map(_cells, table.ranked):
        checks, details = cells.row.checks_in_words
        if details and not cells.row.worse:
            checks += f" ({details})"
        verdict = ", ".join(filter(None, [cells.verdict, cells.gate]))
        kl = f"{cells.kl} (noise {cells.noise_floor})" if cells.noise_floor else cells.kl
        words = [cells.row.name, cells.size, kl, cells.top_token, cells.identical, checks, verdict]
        grid.append([one_line(each) for each in words])
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = ["  ".join(map(str.ljust, words, widths)).rstrip() for words in grid]
    heading = one_line(f"{figures.count(len(table.records), 'target')} against {full_name(table.base)}")
    warnings = "\n".join(f"Warning: {one_line(warning)}" for warning in _warnings(table))
    paragraphs = [heading, "\n".join(lines), one_line(table.summary), warnings]
    return "\n\n".join(filter(None, paragraphs))


def _warnings(table: TargetTable) -> list[str]:
    """Each once, with the targets that it concerns."""
    targets: dict[str, list[str]] = {}
    for row in table.ranked:
        for warning in row.record.warnings:
            targets.setdefault(warning, []).append(row.name)
    return [
        f"For {'every target' if len(names) == len(table.records) else ', '.join(names)}: {warning}"
        for warning, names in targets.items()
    ]


def _body(table: TargetTable, *, links: dict[str, str], picks: dict[str, str]) -> str:
    ranked = table.ranked
    return TEMPLATES.get_template("targets.html").render(
        table=table,
        rows=[_cells(row) for row in ranked],
        plot=plot(ranked),
        warnings=_warnings(table),
        links=links,
        picks=picks,
    )


def _cells(row: TargetRow) -> Cells:
    record = row.record
    return Cells(
        row=row,
        size=figures.size(record.target.weight_bytes) if record.target.weight_bytes else _UNKNOWN,
        kl=_divergence(row.distance.kl),
        kl_p99=_divergence(row.distance.kl_p99),
        noise_floor="" if row.distance.noise_floor is None else _divergence(row.distance.noise_floor),
        top_token=_share(row.distance.top_token_agreement, decimals=1),
        identical=_share(row.distance.identical_replies, decimals=0),
        verdict=wording.verdict_title(record),
        gate=_GATES[record.gate.result] if record.gate else "",
    )


def _divergence(value: float | None) -> str:
    return _UNKNOWN if value is None else figures.number(float(f"{value:.2g}"), decimals=8)


def _share(value: float | None, decimals: int) -> str:
    return _UNKNOWN if value is None else figures.percent(value, decimals)
