"""The templates in assets/report, and what they may use."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment

from audit_core.record import Record
from audit_core.record.counted import Counted
from audit_core.report import (
    calls,
    charts,
    checks,
    config_changes,
    distance,
    figures,
    gate,
    outline,
    provenance,
    wording,
)
from audit_core.report.evidence import exhibits
from audit_core.report.excerpt import excerpt, marked_words
from audit_core.report.explorer import address
from audit_core.report.leads import lead_sentences
from audit_core.report.next_steps import next_steps
from audit_core.report.summary import summarise
from audit_core.report.views import other_view
from audit_core.runtime import ASSETS, jinja

FOLDER = ASSETS / "report"

_PROSE = jinja("report")
_PROSE.filters.update(thousands="{:,}".format, points=lambda share: f"{100 * share:.0f}")


def environment(finalize: Callable[[object], object], *, autoescape: bool = False) -> Environment:
    """Every value that a template prints passes through `finalize`, so none can be forgotten."""
    templates = jinja("report", autoescape=autoescape, finalize=finalize, keep_trailing_newline=True)
    templates.globals.update(charts=charts, excerpt=excerpt, figures=figures, provenance=provenance, wording=wording)
    templates.globals.update(marked_words=marked_words, address=address, gate=gate, calls=calls, other_view=other_view)
    return templates


def context(record: Record) -> dict[str, Any]:
    counted = Counted(record)
    groups, folded_groups = outline.groups(record)
    style = outline.style(record)
    unlisted = sum(len(group.entries) for group in folded_groups) - len(style)
    return {
        "record": record,
        "summary": summarise(record),  # Afresh, since `verify` vouches for findings and not for prose.
        "groups": groups,
        "entries": [entry for group in groups for entry in group.entries],
        "folded_groups": folded_groups,
        "folded": [entry for group in folded_groups for entry in group.entries],
        "style_line": wording.style_line(style),
        "unlisted": unlisted,
        "fold_title": wording.fold_title(in_style_line=len(style), unlisted=unlisted),
        "unconfirmed": outline.unconfirmed(record),
        "own_claims": [finding for finding in outline.unconfirmed(record) if finding.proposer == "user"],
        "setting_rows": config_changes.rows(record),
        "distance": distance.view(record),
        "check_rows": checks.rows(record),
        "changed_answers": checks.changed_answers(record),
        "grids": [charts.without_blank_columns(grid) for grid in record.grids],
        "counted": counted,
        "exhibits": exhibits(record.headlines, counted),
        "leads": lead_sentences(record),
        "steps": next_steps(record),
        "models": provenance.models(record),
    }


def prose(module: str, macro: str, *values: object) -> tuple[str, ...]:
    """The lines of one macro in `assets/report/<module>.jinja`, as plain text for a record."""
    return tuple(getattr(_PROSE.get_template(f"{module}.jinja").module, macro)(*values).splitlines())
