"""Where the audit looked and what it saw there: the coverage table and the heat map."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from audit_core.record import Coverage, Finding, Grid, SignFlipTest
from audit_core.stats import ALL, Scores, benjamini_hochberg, detectable_gap, gather, paired_auc, passes, sign_flip_p

from ..pairs import Pair
from ..remaining import is_enough
from ..validate.scored_claim import ScoredClaim
from ..validate.scores import BASELINE, ScoreTable

UNEXPLAINED = "differs here, unexplained"
TYPICAL_RATE = 0.3  # A detectable gap is stated for a habit that the base has in this share of its replies.
_FEWEST_TO_SHOW = 3  # With fewer prompts, a context's cell or AUC is left empty.


def cover(findings: Sequence[Finding], table: ScoreTable, discovery: Sequence[Pair], alpha: float) -> list[Coverage]:
    """One row for all prompts together, and one per context if there are several."""
    rules = table.rules
    searched = Counter(pair.context for pair in discovery)
    contexts = sorted({*table.contexts("held-out").values(), *searched})
    scopes = [ALL, *contexts] if len(contexts) > 1 else [ALL]
    # The baseline supports no finding, but its scores are tested as a claim's are.
    baseline_rows = [replace(row, purpose="test") for row in table.rows(BASELINE, "description")]
    baseline = gather(baseline_rows, table.contexts("held-out"))
    q_values = benjamini_hochberg(np.array([sign_flip_p(baseline.gaps(scope)) for scope in scopes]))
    validated = [(each, _by_context(each, table)) for each in findings if each.validated and not each.has_own_prompts]

    rows = []
    for scope, q_value in zip(scopes, q_values, strict=True):
        prompts = int(baseline.inside(scope).sum())
        limit = detectable_gap(prompts, alpha, base_rate=TYPICAL_RATE, power=rules.power)
        differs = passes(q_value, rules.baseline_alpha)
        explained = any(_shows_in(scope, finding, scores, table) for finding, scores in validated)
        if explained and (limit or differs):
            status = "findings show here"
        elif differs:
            status = UNEXPLAINED
        else:
            status = "nothing detected" if limit else "too few prompts to test alone"
        base, target = baseline.raw[baseline.scored(scope)].T
        row = Coverage(
            context=scope,
            discovery_prompts=len(discovery) if scope == ALL else searched[scope],
            validation_prompts=prompts,
            detectable_gap=limit,
            baseline_auc=paired_auc(base, target) if len(base) >= _FEWEST_TO_SHOW else None,
            status=status,
        )
        rows.append(row)
    return rows


def heat_map(findings: Sequence[Finding], table: ScoreTable) -> list[Grid]:
    headlines = [finding for finding in findings if finding.validated and not finding.duplicate_of]
    shown = [finding for finding in headlines if not finding.check and not finding.has_own_prompts]
    contexts = sorted(set(table.contexts("held-out").values()))
    if not shown or len(contexts) < 2:
        return []

    rows = {finding.claim: finding for finding in shown}
    values = []
    for finding in rows.values():
        scores = _by_context(finding, table)
        values.append(tuple(_cell(finding, scores, context) for context in contexts))
    marked = [(list(rows).index(each.claim), contexts.index(each.scope)) for each in shown if each.scope in contexts]
    grid = Grid(
        title="Findings by context",
        caption=(
            "The target's rate less the base's on each context's held-out prompts; for a quantity, as a "
            "share of the larger mean. Only a marked cell was tested on its own, and the rest are rough."
        ),
        rows=tuple(rows),
        columns=tuple(contexts),
        values=tuple(values),
        marked=tuple(marked),
    )
    return [grid]


def _by_context(finding: Finding, table: ScoreTable) -> Scores:
    """Its measure's scores, with each prompt under its own context, whatever the finding's scope."""
    unscoped = finding.model_copy(update={"mentions": ()})
    # A judged finding may count only sure verdicts, and its cells must count the same.
    test = finding.test if finding.scorer == "judge" and isinstance(finding.test, SignFlipTest) else None
    return ScoredClaim(unscoped, table, test=test).scores


def _shows_in(scope: str, finding: Finding, scores: Scores, table: ScoreTable) -> bool:
    if scope in (ALL, finding.scope):
        return True
    gains = finding.sign * scores.gaps(scope)
    gap = abs(finding.target_rate - finding.base_rate)
    return len(gains) > 0 and is_enough(gains.mean(), of=gap, rules=table.rules)


def _cell(finding: Finding, scores: Scores, context: str) -> float | None:
    values = scores.values[scores.scored(context)]
    if len(values) < _FEWEST_TO_SHOW:
        return None
    base, target = values.mean(axis=0)
    scale = (max(base, target) or 1) if finding.unit else 1
    return float((target - base) / scale)
