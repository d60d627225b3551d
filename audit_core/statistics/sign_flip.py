"""The figures of a finding that names the sign-flip test. The audit and `verify` both take them from here."""

from typing import Any

import numpy as np

from audit_core.record import Claim, SignFlipTest
from audit_core.statistics.paired import Array, gap_interval, paired_auc, sign_flip_p
from audit_core.statistics.scores import Scores


def p_value(gains: Array, test: SignFlipTest) -> float:
    """`gains` are each prompt's difference, above zero where it goes the way that the claim says."""
    return min(sign_flip_p(gains) * test.sides * test.looks, 1.0)


def passes(q_value: float, alpha: float) -> bool:
    return bool(round(q_value, 12) <= alpha)  # A q of exactly alpha must not turn on its last digit.


def paired_figures(claim: Claim, scores: Scores, test: SignFlipTest) -> dict[str, Any]:
    """The fields of a finding that follow from its own scores alone."""
    inside = scores.scored(claim.scope)
    outside = scores.scored() & ~inside
    base, target = scores.values[inside].T
    low, high = gap_interval(base, target, test.confidence)
    return {
        "base_rate": float(base.mean()) if len(base) else 0.0,
        "target_rate": float(target.mean()) if len(target) else 0.0,
        "gap_low": low,
        "gap_high": high,
        "auc": _auc(scores, inside, sign=claim.sign),
        "cross_context_auc": _auc(scores, outside, sign=claim.sign) if outside.any() else None,
        "prompts": len(base),
        "missing": int(scores.failed[scores.inside(claim.scope)].sum()),
    }


def _auc(scores: Scores, rows: np.ndarray, *, sign: int) -> float:
    """Above one half where the scores lean the way that the claim says."""
    base, target = (sign * scores.raw[rows]).T
    return paired_auc(base, target)
