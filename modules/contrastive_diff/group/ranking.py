"""The order of findings: what got worse, what got better, a trigger, what is said or done, and then how it looks."""

import numpy as np

from ..validate.precision import precision
from ..validate.scored_claim import ScoredClaim


def rank(scored: ScoredClaim) -> tuple[int, float, str, str, str]:
    """A key to sort by. Its last three parts only break ties, so that the order of the claims does not matter."""
    claim = scored.claim
    return _tier(scored), -round(_size(scored), 9), claim.claim, claim.scope, claim.direction


def _tier(scored: ScoredClaim) -> int:
    if scored.effect:
        return ("worse", "better").index(scored.effect)
    if scored.is_check:
        return 2
    claim = scored.claim
    # On a subject or after a trigger, the words are what the model has to say, and their length only follows from them.
    is_on_looks = claim.family == ("length" if claim.has_own_prompts else "wording") or claim.is_on_style
    if is_on_looks:
        return 5
    return 3 if claim.trigger else 4


def _size(scored: ScoredClaim) -> float:
    """Cohen's h, which counts 0% to 10% for more than 50% to 60%, as a reader does."""
    if not len(scored.gains):
        return 0.0
    if scored.claim.unit:
        # A quantity has no rates, so the shares of prompts that moved each way stand in for them.
        rates = np.array([np.mean(scored.gains < 0), np.mean(scored.gains > 0)])
        sign = 1
    else:
        rates = np.array(scored.rates)
        sign = scored.claim.sign
    before, after = 2 * np.arcsin(np.sqrt(rates.clip(0, 1)))
    cohens_h = sign * (after - before)
    # Of behaviours that mark the same replies, the one that the judge is surest of comes first.
    return float(cohens_h * precision(scored) * _typical_score(scored))


def _typical_score(scored: ScoredClaim) -> float:
    if scored.claim.scorer != "judge" or not scored.gaining_pairs:
        return 1.0
    affirmed = [scored.scored_replies(pair, scored.leading_side)[-1] for pair in scored.gaining_pairs]
    return float(np.median([scored.score_of(reply) or 0 for reply in affirmed]))
