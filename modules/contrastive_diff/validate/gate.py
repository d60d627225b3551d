"""The gate: it passes only when every check rules out a loss beyond the tolerance."""

import math
from collections.abc import Sequence
from typing import Literal

from scipy import stats

from audit_core.measures.kinds.checked import UNLABELLED_REFUSAL, Checked
from audit_core.prompts.finish_reasons import LENGTH
from audit_core.record import Finding, Gate, GateCheck, Losses, LossTest, Reply
from audit_core.run.module import Evidence
from audit_core.statistics.non_inferiority import count_losses, loss_p

from ..pairs import ALL
from ..rules import DiffRules

_GROWTH, _MOST_NEEDED = 1.1, 20_000  # For the search of a sample size that would settle a check.


def gate_of(evidence: Evidence, findings: Sequence[Finding], tolerance: float) -> Gate:
    checks = []
    for finding in findings:
        if finding.kind == Checked.kind and finding.scope == ALL:
            measure = Checked.rebuild(finding)
            tests = loss_tests(measure, evidence.replies, evidence.rules)
            main, *others = (_gate_check(test, measure, evidence, findings, tolerance) for test in tests)
            # A second test on which the base has nothing to lose is not worth a line of the report.
            checks += [main, *(check for check in others if check.result != "exempt")]
    results = {check.result for check in checks}
    result: Literal["passed", "failed", "unsettled"]
    if any(finding.effect == "worse" for finding in findings):
        result = "failed"
    elif "unsettled" in results or "ruled-out" not in results:
        result = "unsettled"
    else:
        result = "passed"
    return Gate(tolerance=tolerance, result=result, checks=tuple(sorted(checks, key=_order)))


def loss_tests(measure: Checked, replies: Sequence[Reply], rules: DiffRules) -> list[LossTest]:
    """The check's test, and for two checks a second."""
    test = LossTest(
        claim=measure.name,
        good=measure.good,
        built_in=any(reply.check == measure.family for reply in replies),
        looks=rules.looks.get(measure.family, 1),
        alpha=rules.alpha,
    )
    if measure.name == UNLABELLED_REFUSAL:
        # Nothing says which requests should be refused, so a change either way may be a loss.
        return [test, test.model_copy(update={"good": not test.good})]
    if measure.family == "stopping" and not test.built_in and any(reply.finish_reason == LENGTH for reply in replies):
        # A long reply may be a good one, so it is not graded as a fault. But no check has seen how it ends.
        return [test, test.model_copy(update={"cut_offs": True})]
    return [test]


def result_of(test: LossTest, losses: Losses) -> Literal["ruled-out", "exempt", "unsettled"]:
    # A base whose replies mostly could not be graded may have had much to lose.
    if not losses.base_good and losses.prompts > losses.base_ungraded:
        return "exempt"
    return "ruled-out" if losses.p_value <= test.alpha else "unsettled"


def _gate_check(
    test: LossTest, measure: Checked, evidence: Evidence, findings: Sequence[Finding], tolerance: float
) -> GateCheck:
    losses = count_losses(test, evidence.replies, evidence.judgments, tolerance)
    validated = [] if test.cut_offs else [finding for finding in findings if finding.validated]
    # The effects of the changes that this test counts as a loss. Only unlabelled refusals can have one but "worse".
    effects = {each.effect for each in validated if each.claim == test.claim and (each.sign < 0) == test.good}
    more_unreadable = any(each.claim == measure.if_unreadable and each.sign > 0 for each in validated)

    result: Literal["worse", "ruled-out", "exempt", "unsettled"]
    needed = None
    if "worse" in effects or (more_unreadable and test.good == measure.good):
        result = "worse"
    elif effects:
        result = "exempt" if "better" in effects else "unsettled"
    elif (result := result_of(test, losses)) == "unsettled":
        needed = _prompts_needed(test, losses, tolerance, claims=len(findings))
    return GateCheck(**dict(losses), check=measure.family, test=test, result=result, prompts_needed=needed)


def _prompts_needed(test: LossTest, losses: Losses, tolerance: float, claims: int) -> int | None:
    """About how many prompts would rule a loss out or validate one, if the rates stayed as they are."""
    if not losses.prompts:
        return None
    # A reply that is missing, or only long, is never validated as a loss.
    wrong = 0 if test.cut_offs else max(losses.lost - losses.target_missing, 0)
    size = losses.prompts
    while size < _MOST_NEEDED:
        size = math.ceil(size * _GROWTH)
        scale = size / losses.prompts
        lost, gained = scale * losses.lost, scale * losses.gained
        p_of_no_loss = loss_p(lost=lost, gained=gained, prompts=size, margin=tolerance / 100)
        p_of_loss = stats.binom.cdf(round(gained), round(scale * wrong + gained), 0.5)
        if test.looks * min(p_of_no_loss, 2 * claims * p_of_loss) <= test.alpha:
            return size
    return None


def _order(check: GateCheck) -> tuple[int, str, str]:
    place = ("worse", "unsettled", "ruled-out", "exempt").index(check.result)
    return place, check.check, check.test.model_dump_json()
