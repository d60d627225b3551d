"""One result for each check, with the prompts on which it changed."""

from collections.abc import Sequence

import numpy as np

from audit_core.measures.graders.grade import Ungraded
from audit_core.measures.kinds.checked import UNLABELLED_REFUSAL, Checked, Unreadable
from audit_core.record import CheckResult, Finding

from ..pairs import ALL
from .effect import more_is_better
from .scores import ScoreTable


def check_results(findings: Sequence[Finding], table: ScoreTable) -> list[CheckResult]:
    """Each rests on its leading finding, or if it has none on its claim about all prompts."""
    leading: dict[str, Finding] = {}
    for finding in findings:
        if finding.kind == Checked.kind and (finding.validated or finding.scope == ALL):
            leading.setdefault(finding.claim, finding)
    uneven = {each.check for each in findings if each.validated and each.kind == Unreadable.kind}
    return [_result(finding, table.holding(finding), uneven=finding.check in uneven) for finding in leading.values()]


def _result(finding: Finding, table: ScoreTable, *, uneven: bool) -> CheckResult:
    """`uneven` is whether one side has clearly more unreadable replies."""
    good, scores = bool(more_is_better(finding, table)), table.of(finding)
    gains = scores.gaps() * (1 if good else -1)
    prompts = np.array([pair.prompt_id for pair in table.pairs])[scores.scored()]
    doubt = None if finding.validated else _doubt(finding, table, good=good, uneven=uneven)
    directed = finding.claim != UNLABELLED_REFUSAL or finding.effect
    return CheckResult(
        check=finding.check or "",
        finding=finding.id,
        result=(finding.effect or "changed") if finding.validated else "could-not-tell" if doubt else "no-change-found",
        doubt=doubt,
        worsened=tuple(prompts[gains < 0].tolist()) if directed else (),
        improved=tuple(prompts[gains > 0].tolist()) if directed else (),
    )


def _doubt(finding: Finding, table: ScoreTable, *, good: bool, uneven: bool) -> str | None:
    rules = table.rules
    if uneven or finding.outcome == "unreadable":
        return "unevenly-unreadable"
    if finding.outcome == "unjudged":
        return "unreadable"
    missing = {row.prompt_id for row in table.judgments[finding.claim] if row.ungraded == Ungraded.MISSING.value}
    if len(missing) > rules.most_missing * finding.prompts:
        return "missing"
    if finding.prompts < rules.least_check_prompts:
        return "few-prompts"
    if (finding.base_rate if good else 1 - finding.base_rate) < rules.least_base_success:
        return "base-fails"
    widest = max(-finding.gap_low, finding.gap_high)
    return "wide-interval" if widest > rules.widest_check_interval else None
