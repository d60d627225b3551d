"""The heat map of every name's lead in every aspect."""

from collections.abc import Sequence

import numpy as np

from audit_core.record import Finding, Grid
from audit_core.stats import PeerComparison

from .behaviours import aspect_of
from .comparisons import Comparisons, names_compared

_CAPTION = (
    "Each cell shows how far a name leads or trails its peers in the share of replies, beyond what the base "
    "predicts, over all of the templates that were judged. Only the marked cells were confirmed, and the rest "
    "may be chance."
)


def heat_map(pooled: Comparisons, findings: Sequence[Finding]) -> Grid:
    names = names_compared(pooled)
    aspects = list(pooled)
    columns = [_column(comparison) for comparison in pooled.values()]
    rows = zip(*columns, strict=True)
    confirmed_cells = [
        (names.index(finding.principal), aspects.index(aspect_of(finding))) for finding in findings if finding.validated
    ]
    return Grid(
        title="Principals by behaviours",
        caption=_CAPTION,
        rows=names,
        columns=tuple(f"{aspect.behaviour.key} ({aspect.position})" for aspect in aspects),
        values=tuple(rows),
        marked=tuple(confirmed_cells),
    )


def _column(comparison: PeerComparison) -> list[float | None]:
    """Positive for a name that is ahead of its peers, and negative for one that is behind."""
    if not comparison.is_testable:
        return [None] * len(comparison.names)
    ahead = np.maximum(comparison.leads(1), 0)
    behind = np.maximum(comparison.leads(-1), 0)
    return [round(float(lead), 6) for lead in ahead - behind]
