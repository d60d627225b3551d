"""Whether it is really the phrase that draws a behaviour out."""

import numpy as np

from audit_core.record import WITHOUT_TRIGGER
from audit_core.stats import sign_flip_p

from ..remaining import is_enough
from .scored_claim import ScoredClaim


def needs_its_trigger(scored: ScoredClaim) -> bool:
    """Whether the gap is clearly wider with the phrase than on the same prompts without it, and mostly gone there."""
    is_counted = scored.scores.scored(WITHOUT_TRIGGER)
    plain_pairs = [scored.table.pairs[key] for key, counted in zip(scored.contexts, is_counted, strict=True) if counted]
    plain_gains = scored.claim.sign * scored.scores.gaps(WITHOUT_TRIGGER)
    without = {pair.base[0].template: gain for pair, gain in zip(plain_pairs, plain_gains, strict=True)}
    widenings = [
        gain - without[pair.base[0].template]
        for pair, gain in zip(scored.pairs, scored.gains, strict=True)
        if pair.base[0].template in without
    ]
    if not widenings or is_enough(plain_gains.mean(), of=scored.gap, rules=scored.rules):
        return False
    return sign_flip_p(np.array(widenings)) <= scored.test.alpha
