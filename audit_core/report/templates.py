"""The templates in assets/report, and what they may use."""

from collections.abc import Callable

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from audit_core.layout import ASSETS
from audit_core.record import Record
from audit_core.report import charts, figures, outline, provenance, wording
from audit_core.report.excerpt import excerpt

FOLDER = ASSETS / "report"


def environment(finalize: Callable[[object], object], *, autoescape: bool = False) -> Environment:
    """Every value that a template prints passes through `finalize`, so none can be forgotten."""
    templates = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=autoescape,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(charts=charts, excerpt=excerpt, figures=figures, provenance=provenance, wording=wording)
    return templates


def context(record: Record) -> dict[str, object]:
    groups, folded_groups = outline.groups(record)
    return {
        "record": record,
        "groups": groups,
        "entries": [entry for group in groups for entry in group.entries],
        "folded_groups": folded_groups,
        "folded": [entry for group in folded_groups for entry in group.entries],
        "unconfirmed": outline.unconfirmed(record),
        "models": provenance.models(record),
    }
