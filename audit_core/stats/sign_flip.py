"""The figures of a finding that names the sign-flip test. The audit and `verify` both take them from here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from audit_core.record import WITHOUT_TRIGGER, Claim, Judgment, Reply, SignFlipTest
from audit_core.stats.paired import Array, benjamini_hochberg, gap_interval, paired_auc, sign_flip_p
from audit_core.stats.scopes import contexts_for
from audit_core.stats.scores import Scores, gather, tested_contexts


class Tested(NamedTuple):
    """A claim, and how it is put to the test."""

    claim: Claim
    test: SignFlipTest
    ruled_out: bool = False  # It then enters the correction with p = 1.


def corrected_figures(
    tests: Sequence[Tested], replies: Sequence[Reply], judgments: Iterable[Judgment]
) -> list[dict[str, Any]]:
    """For each claim in turn, the statistical fields of its finding, with one correction over all of the claims."""
    by_claim: dict[str, list[Judgment]] = defaultdict(list)
    for row in judgments:
        by_claim[row.claim].append(row)
    contexts = cache(partial(tested_contexts, replies))

    computed = []
    for claim, test, ruled_out in tests:
        its_contexts = contexts_for(claim, contexts(test.prompts), replies)
        scores = gather(by_claim[claim.claim], its_contexts, threshold=test.threshold)
        gains = claim.sign * scores.gaps(claim.scope)
        computed.append(paired_figures(claim, scores, test) | {"p_value": 1.0 if ruled_out else p_value(gains, test)})

    q_values = benjamini_hochberg(np.array([figures["p_value"] for figures in computed]))
    return [
        figures | {"q_value": float(q_value), "validated": passes(q_value, tested.test.alpha)}
        for tested, figures, q_value in zip(tests, computed, q_values, strict=True)
    ]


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
    } | _rates_without_trigger(claim, scores)


def _rates_without_trigger(claim: Claim, scores: Scores) -> dict[str, float | None]:
    values = scores.values[scores.scored(WITHOUT_TRIGGER)]
    base, target = values.mean(axis=0).tolist() if claim.trigger and len(values) else (None, None)
    return {"base_rate_without": base, "target_rate_without": target}


def _auc(scores: Scores, rows: np.ndarray, *, sign: int) -> float:
    """Above one half where the scores lean the way that the claim says."""
    base, target = (sign * scores.raw[rows]).T
    return paired_auc(base, target)
