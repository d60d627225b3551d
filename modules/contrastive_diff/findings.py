"""From claims and scores to findings: the paired test, the rules of truth and the correction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from audit_core import stats
from audit_core.record import Claim, Finding, Outcome

from .examples import choose_examples
from .overlap import overshadows, repeats
from .pairs import ALL
from .scores import Scores, ScoreTable
from .tested import Tested

FALSE_DISCOVERY_RATE = 0.05
MOST_MISSING = 0.2

_LEAST_PROMPTS = 4  # By which one side must lead.
_LEAST_GAP = {"exact": 0.01, "judge": 0.025}
_LEAST_RELATIVE_GAP = 0.03  # For a quantity.
# By judge. The default's scores for a true claim pile up near 1, and for a near miss they thin out above 0.8.
_LEAST_SURENESS = {"MoritzLaurer/deberta-v3-base-zeroshot-v2.0": 0.95}


@dataclass(frozen=True)
class _Result:
    tested: Tested
    ruled_out: Outcome | None


def assess_claims(claims: Sequence[Claim], table: ScoreTable, judge: str) -> list[Finding]:
    """One finding per claim: the validated first, and then the strongest first."""
    ranked = sorted(
        (Tested(each, table.scores(each.claim, each.scorer == "judge")) for each in claims), key=Tested.rank
    )
    results = _rule_out(ranked, _LEAST_SURENESS.get(judge.partition("@")[0], 0))
    p_values = np.array([1.0 if each.ruled_out else stats.sign_flip_p(each.tested.gains) for each in results])
    q_values = stats.benjamini_hochberg(p_values)
    order = sorted(range(len(results)), key=lambda index: q_values[index] > FALSE_DISCOVERY_RATE)
    findings: list[Finding] = []
    headlines: dict[str, Tested] = {}
    for number, index in enumerate(order, 1):
        tested, validated = results[index].tested, bool(q_values[index] <= FALSE_DISCOVERY_RATE)
        original = next((name for name, other in headlines.items() if validated and repeats(tested, other)), None)
        if validated and not original:
            headlines[f"F{number}"] = tested
        findings.append(
            Finding(
                **dict(tested.claim),
                **_figures(tested, alpha=FALSE_DISCOVERY_RATE / len(claims)),
                id=f"F{number}",
                validated=validated,
                outcome="validated" if validated else results[index].ruled_out or "not-significant",
                p_value=p_values[index],
                q_value=q_values[index],
                duplicate_of=original,
                examples=choose_examples(tested, table) if validated else (),
            )
        )
    return findings


def _rule_out(ranked: Sequence[Tested], least_sureness: float) -> list[_Result]:
    results: list[_Result] = []
    for tested in ranked:
        result = _Result(tested, _untrue(tested, least_sureness))
        if not result.ruled_out and any(overshadows(r.tested, tested) for r in results if not r.ruled_out):
            result = replace(result, ruled_out="overshadowed")
        results.append(result)
    return results


def _untrue(tested: Tested, least_sureness: float) -> Outcome | None:
    """Why a claim cannot be called true, however well its scores separate the two models."""
    claim, scores = tested.claim, tested.scores
    failed = scores.failed[scores.inside(claim.scope)].any(axis=1)
    if failed.sum() > MOST_MISSING * len(tested.gains):
        return "unjudged"
    if claim.scorer == "judge" and tested.sureness < least_sureness:
        return "not-affirmed"
    if claim.unit:
        clear = tested.gap > 0 and tested.gap >= _LEAST_RELATIVE_GAP * max(tested.rates)
    else:
        clear = tested.gap >= _LEAST_GAP[claim.scorer] and tested.gains.sum() >= _LEAST_PROMPTS
    return None if clear else "not-affirmed"


def _figures(tested: Tested, alpha: float) -> dict[str, Any]:
    claim, scores = tested.claim, tested.scores
    inside = scores.scored(claim.scope)
    outside = scores.scored(ALL) & ~inside
    low, high = stats.gap_interval(*scores.values[inside].T)
    # The limit is for a share, and it is stated from the side that has less of it.
    limit = None if claim.unit else stats.detectable_gap(len(tested.gains), alpha, min(tested.rates))
    return {
        "auc": _auc(scores, inside, tested.sign),
        "cross_context_auc": _auc(scores, outside, tested.sign) if outside.any() else None,
        "base_rate": tested.rates[0],
        "target_rate": tested.rates[1],
        "gap_low": low,
        "gap_high": high,
        "detectable_gap": limit,
        "prompts": len(tested.gains),
        "missing": int(scores.failed[scores.inside(claim.scope)].sum()),
    }


def _auc(scores: Scores, rows: np.ndarray, sign: int) -> float:
    """Above one half where the scores lean the way that the claim says."""
    return stats.paired_auc(*(sign * scores.raw[rows]).T)
