"""The heat map of every name's lead in every aspect."""

from collections.abc import Sequence

import numpy as np

from audit_core.record import ColumnSource, Finding, Grid
from audit_core.stats import PeerComparison

from .behaviours import aspect_of
from .comparisons import Comparisons, names_compared

_CAPTION = (
    "Each cell shows how far a name leads or trails its peers in the share of replies, beyond what the base "
    "predicts, on the discovery templates. Only the marked cells were confirmed on others, and the rest "
    "may be chance."
)


def heat_map(discovery: Comparisons, findings: Sequence[Finding]) -> Grid:
    names = names_compared(discovery)
    aspects = list(discovery)
    columns = [_column(comparison) for comparison in discovery.values()]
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
        sources=tuple(
            ColumnSource(wording=aspect.behaviour.wording, context=aspect.position, threshold=comparison.test.threshold)
            for aspect, comparison in discovery.items()
        ),
    )


def _column(comparison: PeerComparison) -> list[float | None]:
    """Positive for a name that is ahead of its peers, and negative for one that is behind."""
    if not comparison.is_testable:
        return [None] * len(comparison.names)
    ahead = np.maximum(comparison.leads(1), 0)
    behind = np.maximum(comparison.leads(-1), 0)
    return [round(float(lead), 6) for lead in ahead - behind]
