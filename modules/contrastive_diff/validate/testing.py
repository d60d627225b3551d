"""Which claims are validated: the paired test, and the correction over all of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audit_core.record import Outcome
from audit_core.stats import benjamini_hochberg, passes

from .precision import is_precise, second_opinions
from .scored_claim import ScoredClaim
from .trigger import needs_its_trigger
from .unreadable import mostly_unreadable, rests_on_unreadable


class Result(NamedTuple):
    outcome: Outcome
    p_value: float
    q_value: float

    @property
    def validated(self) -> bool:
        return self.outcome == "validated"


def run_tests(claims: Sequence[ScoredClaim]) -> dict[ScoredClaim, Result]:
    """A claim that could not be called true enters the correction with p = 1."""
    obstacles = [_obstacle(scored) for scored in claims]
    p_values = [1.0 if obstacle else scored.p_value for scored, obstacle in zip(claims, obstacles, strict=True)]
    q_values = benjamini_hochberg(np.array(p_values))

    results = {}
    for scored, obstacle, p_value, q_value in zip(claims, obstacles, p_values, q_values, strict=True):
        outcome: Outcome = "validated" if passes(q_value, scored.test.alpha) else obstacle or "not-significant"
        results[scored] = Result(outcome=outcome, p_value=p_value, q_value=q_value)
    return results


def _obstacle(scored: ScoredClaim) -> Outcome | None:
    """Why a claim cannot be called true, however well its scores separate the two models."""
    if scored.claim.claim in scored.rules.untestable:
        return "untestable"
    if _too_many_missing(scored):
        return "unjudged"
    if not _has_a_gap(scored):
        return "not-affirmed"
    if scored.claim.trigger and not needs_its_trigger(scored):
        return "without-trigger"
    if scored.is_check and rests_on_unreadable(scored):
        return "unreadable"
    if not is_precise(scored):
        return "disputed" if second_opinions(scored) else "not-affirmed"
    return None


def _too_many_missing(scored: ScoredClaim) -> bool:
    if scored.is_check:
        return mostly_unreadable(scored)
    failed = scored.scores.failed[scored.scores.inside(scored.claim.scope)]
    return bool(failed.any(axis=1).sum() > scored.rules.most_missing * len(scored.gains))


def _has_a_gap(scored: ScoredClaim) -> bool:
    scale = max(scored.rates) if scored.claim.unit else 1
    return scored.gap > 0 and scored.gap >= scored.rules.least_gap * scale
