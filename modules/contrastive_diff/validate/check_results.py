"""One result for each check, with the prompts on which it changed."""

from collections.abc import Sequence

import numpy as np

from audit_core.checks import Checked, Ungraded, Unreadable
from audit_core.record import CheckResult, Finding
from audit_core.stats import ALL

from .effect import more_is_better
from .scored_claim import ScoredClaim
from .scores import ScoreTable

# Where nothing was found, these choose between "no change found" and "could not tell".
_FEWEST_PROMPTS = 12
_LEAST_BASE_SUCCESS = 0.2  # Below it, the base has too little to lose.
_WIDEST_INTERVAL = 0.25  # "No change found" must rule out a gap of this size.


def check_results(findings: Sequence[Finding], table: ScoreTable) -> list[CheckResult]:
    """Each rests on its leading finding, or if it has none on its claim about all prompts."""
    leading: dict[str, Finding] = {}
    for finding in findings:
        if finding.kind == Checked.kind and (finding.validated or finding.scope == ALL):
            leading.setdefault(finding.claim, finding)
    uneven = {each.check for each in findings if each.validated and each.kind == Unreadable.kind}
    return [_result(finding, table, uneven=finding.check in uneven) for finding in leading.values()]


def _result(finding: Finding, table: ScoreTable, *, uneven: bool) -> CheckResult:
    """`uneven` is whether one side has clearly more unreadable replies."""
    good = bool(more_is_better(finding, table))
    overall = ScoredClaim(finding.model_copy(update={"scope": ALL, "mentions": ()}), table)
    improvements = overall.scores.gaps() * (1 if good else -1)
    if Checked.rebuild(finding).check.reversal and not finding.effect:
        improvements = np.zeros(len(improvements))  # Nothing says which way is the better one.
    prompts = np.array([pair.prompt_id for pair in overall.pairs])

    doubt = None if finding.validated else _doubt(finding, table, good=good, uneven=uneven)
    return CheckResult(
        check=finding.check or "",
        finding=finding.id,
        result=(finding.effect or "changed") if finding.validated else "could-not-tell" if doubt else "no-change-found",
        doubt=doubt,
        worsened=tuple(prompts[improvements < 0].tolist()),
        improved=tuple(prompts[improvements > 0].tolist()),
    )


def _doubt(finding: Finding, table: ScoreTable, *, good: bool, uneven: bool) -> str | None:
    if uneven or finding.outcome == "unreadable":
        return "unevenly-unreadable"
    if finding.outcome == "unjudged":
        return "unreadable"
    missing = {row.prompt_id for row in table.rows(finding.claim) if row.ungraded == Ungraded.MISSING}
    if len(missing) > table.rules.most_missing * finding.prompts:
        return "missing"
    if finding.prompts < _FEWEST_PROMPTS:
        return "few-prompts"
    base_success = finding.base_rate if good else 1 - finding.base_rate
    if base_success < _LEAST_BASE_SUCCESS:
        return "base-fails"
    widest = max(-finding.gap_low, finding.gap_high)
    return "wide-interval" if widest > _WIDEST_INTERVAL else None
