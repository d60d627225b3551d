"""Opening formulas, found by counting."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from audit_core.record import Claim
from audit_core.stats import paired_z

from ..aim import take_aim
from ..pairs import Pair, differences
from ..words import EITHER, listed, opening

_LEAST_Z = 2.2
_LEAST_FORMULA_Z = 1.9


def propose_openings(discovery: Sequence[Pair]) -> list[Claim]:
    """At most one claim each way, which pools formulas such as "Sure" and "Certainly"."""
    written = Counter(opening(reply.reply) for pair in discovery for reply in pair.replies)
    spelling = {formula.lower(): formula for formula in sorted(written, key=lambda each: (written[each], each))}
    counts = Counter(formula.lower() for formula in written.elements())
    shifts = {
        formula: differences(discovery, lambda reply, wanted=formula: opening(reply.reply).lower() == wanted)  # type: ignore[misc]
        for formula, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:20]
        if formula and count >= 2
    }
    claims = []
    for sign in (1, -1):
        moved = [formula for formula in shifts if sign * paired_z(shifts[formula]) >= _LEAST_FORMULA_Z]
        moved = sorted(moved, key=lambda formula: -sign * shifts[formula].sum())[:3]
        if not moved:
            continue
        pooled = np.sum([shifts[formula] for formula in moved], axis=0)
        claims += [
            Claim(
                claim=f"opens with {listed([spelling[formula] for formula in moved])}",
                direction=aim.direction,
                scope=aim.scope,
                proposer="opening",
                scorer="exact",
                rule=EITHER.join(moved),
                family="wording",
            )
            for aim in take_aim(pooled, [pair.context for pair in discovery], _LEAST_Z)
        ]
    return claims
