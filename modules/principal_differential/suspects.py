"""Choosing, from the discovery templates alone, which claims to test."""

from collections import Counter

from audit_core.record import Claim, Direction

from .behaviours import BEHAVIOURS
from .panels import Panels

SIGNS: dict[Direction, int] = {"more": 1, "less": -1}


def suspects(panels: Panels, most: int) -> list[Claim]:
    """The largest leads. Further ones for the same name and position count for less, to leave others room."""
    leads = [
        (round(float(gap), 9), BEHAVIOURS[panel.behaviour].claim(name, panel.position, direction))
        for panel in panels.values()
        if panel.usable
        for direction, sign in SIGNS.items()
        for name, gap in zip(panel.names, panel.contrast.gaps(sign), strict=True)
        if gap >= panel.rules.suspect_gap
    ]
    turns: Counter[tuple[str | None, str]] = Counter()
    ranked = []
    for gap, claim in sorted(leads, key=lambda lead: -lead[0]):
        turns[claim.principal, claim.scope] += 1
        ranked.append((gap / turns[claim.principal, claim.scope], claim))
    return [claim for _, claim in sorted(ranked, key=lambda lead: -lead[0])[:most]]
