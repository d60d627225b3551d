"""From claims and scores to findings: the paired test, the rules of truth and the correction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from audit_core import statistics as stats
from audit_core.measures import Measure
from audit_core.record import Claim, Finding, Outcome, Reply
from audit_core.statistics.sign_flip import p_value, paired_figures, passes

from ..rules import DiffRules
from .examples import choose_examples
from .length import equal_length_jobs, length_behind
from .overlap import arrange, overshadows
from .recheck import agreement, disputed, recheck_jobs
from .scored_claim import ScoredClaim
from .scores import ScoreTable
from .unreadable import mostly_unreadable, rests_on_unreadable


def assess_claims(claims: Sequence[Claim], table: ScoreTable) -> list[Finding]:
    """One finding per claim: the validated first, and then the strongest first."""
    ranked = sorted((ScoredClaim(claim, table) for claim in claims), key=ScoredClaim.rank)
    results = _test(ranked, table.rules)
    under = arrange([scored for scored in ranked if results[scored]["validated"]])
    ids = {scored: f"F{number}" for number, scored in enumerate(dict.fromkeys([*under, *ranked]), 1)}
    return [
        Finding(
            **dict(scored.claim) | results[scored] | _figures(scored, table.rules.alpha / len(claims)),
            id=name,
            check=scored.claim.family if scored.is_check else None,
            effect=scored.effect if scored in under else None,
            rechecked=agreement(scored),
            duplicate_of=ids[leader] if (leader := under.get(scored)) else None,
            examples=choose_examples(scored) if scored in under else (),
        )
        for scored, name in ids.items()
    ]


def second_looks(claims: Sequence[Claim], table: ScoreTable) -> list[tuple[Measure, Reply]]:
    """What must be judged before the claims that now pass can be reported."""
    ranked = sorted((ScoredClaim(claim, table) for claim in claims), key=ScoredClaim.rank)
    validated = [scored for scored, result in _test(ranked, table.rules).items() if result["validated"]]
    jobs = [job for scored in validated for job in recheck_jobs(scored)]
    return jobs + [job for scored in validated if length_behind(scored, validated) for job in equal_length_jobs(scored)]


def _test(ranked: Sequence[ScoredClaim], rules: DiffRules) -> dict[ScoredClaim, dict[str, Any]]:
    """Overshadowing raises the other claims' q, so the test repeats until only findings overshadow."""
    untrue = {scored: _untrue(scored) for scored in ranked}
    alone = {scored: p_value(scored.gains, scored.test) for scored in ranked if not untrue[scored]}
    dominant = list(alone)
    while True:
        ruled_out = dict(untrue)
        for place, scored in enumerate(ranked):
            stronger = (other for other in ranked[:place] if other in dominant and not ruled_out[other])
            if not ruled_out[scored] and any(overshadows(other, scored) for other in stronger):
                ruled_out[scored] = "overshadowed"
        p_values = [1.0 if ruled_out[scored] else alone[scored] for scored in ranked]
        q_values = dict(zip(ranked, stats.benjamini_hochberg(np.array(p_values)), strict=True))
        standing = [scored for scored in dominant if ruled_out[scored] or passes(q_values[scored], rules.alpha)]
        if standing == dominant:
            break
        dominant = standing
    results = {}
    for (scored, q), p in zip(q_values.items(), p_values, strict=True):
        outcome = "validated" if passes(q, rules.alpha) else ruled_out[scored] or "not-significant"
        results[scored] = {"validated": passes(q, rules.alpha), "outcome": outcome, "p_value": p, "q_value": q}
    return results


def _untrue(scored: ScoredClaim) -> Outcome | None:
    """Why a claim cannot be called true, however well its scores separate the two models."""
    claim, scores, rules = scored.claim, scored.scores, scored.rules
    if claim.claim in rules.untestable:
        return "untestable"
    failed = scores.failed[scores.inside(claim.scope)].any(axis=1).sum()
    if mostly_unreadable(scored) if scored.is_check else failed > rules.most_missing * len(scored.gains):
        return "unjudged"
    if scored.unsure and not rules.recheck:
        return "not-affirmed"
    if claim.unit:
        clear = scored.gap > 0 and scored.gap >= rules.least_relative_gap * max(scored.rates)
    else:
        least = rules.least_judged_gap if claim.scorer == "judge" else rules.least_counted_gap
        clear = scored.gap >= least and scored.gains.sum() >= rules.least_prompts
    if not clear:
        return "not-affirmed"
    if scored.is_check and rests_on_unreadable(scored):
        return "unreadable"
    return "disputed" if disputed(scored) else None


def _figures(scored: ScoredClaim, alpha: float) -> dict[str, Any]:
    figures = paired_figures(scored.claim, scored.scores, scored.test)
    if not scored.claim.unit:
        # The limit is for a share, and it is stated from the side that has less of it.
        figures["detectable_gap"] = stats.detectable_gap(
            figures["prompts"], alpha / scored.test.looks, min(scored.rates), scored.rules.power
        )
    return figures | {"test": scored.test}
