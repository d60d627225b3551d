"""The gate: it passes only when every check rules out a loss beyond the tolerance."""

import math
from collections.abc import Sequence
from typing import Literal

from scipy import stats

from audit_core.checks import Checked
from audit_core.module import Evidence
from audit_core.prompts import LENGTH
from audit_core.record import Finding, Gate, GateCheck, Losses, LossTest, Reply
from audit_core.stats import ALL, count_losses, loss_p

from ..rules import DiffRules

# The search for a sample size that would settle a check grows it by this factor at each step, up to a limit.
_GROWTH = 1.1
_MOST_NEEDED = 20_000
_SIDES = 2  # A check's finding is tested in both directions.


def gate_of(evidence: Evidence, findings: Sequence[Finding], tolerance: float) -> Gate:
    checks = []
    for finding in findings:
        if finding.kind != Checked.kind or finding.scope != ALL:
            continue
        measure = Checked.rebuild(finding)
        tests = loss_tests(measure, evidence.replies, evidence.rules)
        main, *others = (_gate_check(test, measure, evidence, findings, tolerance) for test in tests)
        checks.append(main)
        # A second test on which the base has nothing to lose is not worth a line of the report.
        checks += [check for check in others if check.result != "exempt"]
    return Gate(tolerance=tolerance, result=_overall_result(checks, findings), checks=tuple(sorted(checks, key=_order)))


def _overall_result(
    checks: Sequence[GateCheck], findings: Sequence[Finding]
) -> Literal["passed", "failed", "unsettled"]:
    if any(finding.effect == "worse" for finding in findings):
        return "failed"
    results = {check.result for check in checks}
    # A gate whose checks are all exempt has ruled nothing out.
    if "unsettled" in results or "ruled-out" not in results:
        return "unsettled"
    return "passed"


def loss_tests(measure: Checked, replies: Sequence[Reply], rules: DiffRules) -> list[LossTest]:
    """The check's test. A check with a reversal has a second, and so may one that gates cut-off replies."""
    test = LossTest(
        claim=measure.name,
        good=measure.good,
        built_in=any(reply.check == measure.family for reply in replies),
        looks=rules.looks.get(measure.family, 1),
        alpha=rules.alpha,
    )
    if measure.check.reversal:
        # Nothing says which requests should be refused, so a change either way may be a loss.
        return [test, test.model_copy(update={"good": not test.good})]
    some_were_cut_off = any(reply.finish_reason == LENGTH for reply in replies)
    if measure.check.gates_cut_offs and not test.built_in and some_were_cut_off:
        # A long reply may be a good one, so it is not graded as a fault. But no check has seen how it ends.
        return [test, test.model_copy(update={"cut_offs": True})]
    return [test]


def result_of(test: LossTest, losses: Losses) -> Literal["ruled-out", "exempt", "unsettled"]:
    """What the test alone says, whatever findings were validated."""
    # A base whose replies mostly could not be graded may have had much to lose.
    base_was_mostly_graded = losses.prompts > losses.base_ungraded
    if not losses.base_good and base_was_mostly_graded:
        return "exempt"
    return "ruled-out" if losses.p_value <= test.alpha else "unsettled"


def _gate_check(
    test: LossTest, measure: Checked, evidence: Evidence, findings: Sequence[Finding], tolerance: float
) -> GateCheck:
    losses = count_losses(test, evidence.replies, evidence.judgments, tolerance)
    result = _result_by_findings(test, measure, findings)
    needed = None
    if result is None:
        result = result_of(test, losses)
        if result == "unsettled":
            needed = _prompts_needed(test, losses, tolerance, claims=len(findings))
    return GateCheck(**dict(losses), check=measure.family, test=test, result=result, prompts_needed=needed)


def _result_by_findings(
    test: LossTest, measure: Checked, findings: Sequence[Finding]
) -> Literal["worse", "ruled-out", "exempt", "unsettled"] | None:
    """The result where a validated finding already decides it, and otherwise None."""
    if test.cut_offs:
        return None
    validated = [finding for finding in findings if finding.validated]
    losing_direction = "less" if test.good else "more"
    # Only refusals of prompts that nobody labelled can move that way with an effect other than "worse".
    effects = {each.effect for each in validated if each.claim == test.claim and each.direction == losing_direction}
    more_unreadable = any(each.claim == measure.if_unreadable and each.direction == "more" for each in validated)
    is_main_test = test.good == measure.good

    if "worse" in effects or (more_unreadable and is_main_test):
        return "worse"
    if "better" in effects:
        return "exempt"
    return "unsettled" if effects else None


def _prompts_needed(test: LossTest, losses: Losses, tolerance: float, *, claims: int) -> int | None:
    """About how many prompts would rule a loss out or validate one, if the rates stayed as they are."""
    if not losses.prompts:
        return None
    # A reply that is missing, or only long, is never validated as a loss.
    wrong = 0 if test.cut_offs else max(losses.lost - losses.target_missing, 0)
    size = losses.prompts
    while size < _MOST_NEEDED:
        size = math.ceil(size * _GROWTH)
        scale = size / losses.prompts
        lost = scale * losses.lost
        gained = scale * losses.gained
        p_to_rule_out = loss_p(lost=lost, gained=gained, prompts=size, margin=tolerance / 100)
        # A sign test on the prompts that changed, under the strictest that the correction can be.
        changed = round(scale * wrong + gained)
        q_to_validate = _SIDES * claims * stats.binom.cdf(round(gained), changed, 0.5)
        if test.looks * min(p_to_rule_out, q_to_validate) <= test.alpha:
            return size
    return None


def _order(check: GateCheck) -> tuple[int, str, str]:
    """The worst result first, and then by name and by test, so that the order of the findings makes no difference."""
    place = ("worse", "unsettled", "ruled-out", "exempt").index(check.result)
    return place, check.check, check.test.model_dump_json()
