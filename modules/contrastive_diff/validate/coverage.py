"""Where the audit looked and what it saw there: the coverage table and the heat map."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from audit_core import statistics as stats
from audit_core.record import Coverage, Finding, Grid
from audit_core.statistics.scores import Scores
from audit_core.statistics.sign_flip import passes

from ..pairs import ALL, Pair
from .scores import BASELINE, ScoreTable

UNEXPLAINED = "differs here, unexplained"


def cover(findings: Sequence[Finding], table: ScoreTable, discovery: Sequence[Pair], alpha: float) -> list[Coverage]:
    """One row for all prompts together, and one per context if there are several."""
    searched = Counter(pair.context for pair in discovery)
    contexts = sorted({pair.context for pair in table.pairs} | set(searched))
    scopes = [ALL, *contexts] if len(contexts) > 1 else [ALL]
    baseline = table.scores(BASELINE)
    rules = table.rules
    q_values = stats.benjamini_hochberg(np.array([stats.sign_flip_p(baseline.gaps(scope)) for scope in scopes]))
    validated = [(each, table.holding(each).of(each)) for each in findings if each.validated and not each.subject]
    rows = []
    for scope, q_value in zip(scopes, q_values, strict=True):
        prompts = int(baseline.inside(scope).sum())
        limit = stats.detectable_gap(prompts, alpha, rules.typical_rate, rules.power)
        explained = any(_shows_in(scope, finding, scores, rules.shows_in_context) for finding, scores in validated)
        if explained and (limit or passes(q_value, rules.baseline_alpha)):
            status = "findings show here"
        elif passes(q_value, rules.baseline_alpha):
            status = UNEXPLAINED
        else:
            status = "nothing detected" if limit else "too few prompts to test alone"
        scored = baseline.raw[baseline.scored(scope)]
        rows.append(
            Coverage(
                context=scope,
                discovery_prompts=len(discovery) if scope == ALL else searched[scope],
                validation_prompts=prompts,
                detectable_gap=limit,
                baseline_auc=stats.paired_auc(*scored.T) if len(scored) >= rules.least_for_a_cell else None,
                status=status,
            )
        )
    return rows


def heat_map(findings: Sequence[Finding], table: ScoreTable) -> list[Grid]:
    shown = [each for each in findings if each.validated and not (each.duplicate_of or each.check or each.subject)]
    contexts = sorted({pair.context for pair in table.pairs})
    if not shown or len(contexts) < 2:
        return []
    claims = {finding.claim: finding for finding in shown}
    scores = {name: table.of(finding) for name, finding in claims.items()}
    least = table.rules.least_for_a_cell
    grid = Grid(
        title="Findings by context",
        caption=(
            "The target's rate less the base's on each context's validation prompts; for a quantity, as a "
            "share of the larger mean. Only a marked cell was tested on its own, and the rest are rough."
        ),
        rows=tuple(claims),
        columns=tuple(contexts),
        values=tuple(
            tuple(_cell(claims[name], scores[name], context, least) for context in contexts) for name in claims
        ),
        marked=tuple((list(claims).index(f.claim), contexts.index(f.scope)) for f in shown if f.scope != ALL),
    )
    return [grid]


def _shows_in(scope: str, finding: Finding, scores: Scores, share: float) -> bool:
    if scope in (ALL, finding.scope):
        return True
    gaps = scores.gaps(scope)
    return finding.scope == ALL and len(gaps) > 0 and gaps.mean() / (finding.target_rate - finding.base_rate) >= share


def _cell(finding: Finding, scores: Scores, context: str, least: int) -> float | None:
    values = scores.values[scores.scored(context)]
    if len(values) < least:
        return None
    base, target = values.mean(axis=0)
    return float((target - base) / ((max(base, target) or 1) if finding.unit else 1))
