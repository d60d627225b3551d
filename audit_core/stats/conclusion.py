"""A whole conclusion from claims and their scores, by the one paired test."""

from collections.abc import Sequence
from typing import Any

from audit_core.record import (
    Claim,
    Conclusion,
    Example,
    Finding,
    Judgment,
    Outcome,
    Reply,
    Rules,
    SignFlipTest,
    Verdict,
)
from audit_core.stats.paired import detectable_gap
from audit_core.stats.scores import is_tested
from audit_core.stats.sign_flip import Tested, corrected_figures

_ReplyKey = tuple[str, int, str]  # The prompt's ID, the sample and the side.


def paired_conclusion(
    claims: Sequence[Claim], replies: Sequence[Reply], judgments: Sequence[Judgment], *, rules: Rules | None = None
) -> Conclusion:
    """Test each claim on the held-out prompts by the sign-flip test, and correct for all of them.

    Each finding names its test, so `verify` can compute its figures again where the module is not installed.
    The order of the claims and of the rows makes no difference.
    """
    rules = rules or Rules()
    tests = [Tested(claim=claim, test=_test_for(claim, rules)) for claim in claims]
    # Whether a claim has too few scores to be tested is known only once they have been gathered.
    gathered = corrected_figures(tests, replies, judgments)
    tests = [tested._replace(ruled_out=_lacks_scores(own, rules)) for tested, own in zip(tests, gathered, strict=True)]

    findings = []
    for tested, figures in zip(tests, corrected_figures(tests, replies, judgments), strict=True):
        outcome: Outcome = "unjudged" if tested.ruled_out else "not-significant"
        finding = Finding(
            **dict(tested.claim),
            **figures,
            id="",
            test=tested.test,
            outcome="validated" if figures["validated"] else outcome,
            examples=_examples(tested.claim, replies, judgments, most=rules.examples) if figures["validated"] else (),
        )
        findings.append(finding)
    findings.sort(key=lambda finding: (finding.p_value, finding.claim, finding.direction, finding.scope))

    strictest_alpha = rules.alpha / max(len(findings), 1)
    most_scored = max((finding.prompts for finding in findings), default=0)
    limit = detectable_gap(most_scored, strictest_alpha, power=rules.power)
    return Conclusion(
        verdict=_verdict(findings, limit),
        findings=tuple(each.model_copy(update={"id": f"F{place}"}) for place, each in enumerate(findings, start=1)),
        detectable_gap=limit,
    )


def _test_for(claim: Claim, rules: Rules) -> SignFlipTest:
    return SignFlipTest(
        threshold=rules.affirmed if claim.scorer == "judge" else None,
        alpha=rules.alpha,
        confidence=rules.confidence,
    )


def _lacks_scores(figures: dict[str, Any], rules: Rules) -> bool:
    return not figures["prompts"] or figures["missing"] > rules.most_missing * figures["prompts"]


def _verdict(findings: Sequence[Finding], limit: float | None) -> Verdict:
    if any(finding.validated for finding in findings):
        return "differences-found"
    if limit is None or any(finding.outcome == "unjudged" for finding in findings):
        return "inconclusive"
    return "none-detected"


def _examples(
    claim: Claim, replies: Sequence[Reply], judgments: Sequence[Judgment], *, most: int
) -> tuple[Example, ...]:
    """The pairs of replies whose scores differ most in the way that the claim says."""
    scores: dict[_ReplyKey, float] = {
        (row.prompt_id, row.sample, row.side): row.score
        for row in judgments
        if row.claim == claim.claim and row.purpose == "test" and row.score is not None
    }
    in_scope: dict[_ReplyKey, Reply] = {
        (reply.prompt_id, reply.sample, reply.side): reply
        for reply in replies
        if is_tested(reply, "held-out") and claim.covers(reply)
    }
    scored = in_scope.keys() & scores.keys()

    gains = {}
    for prompt_id, sample, side in sorted(scored):
        base, target = (prompt_id, sample, "base"), (prompt_id, sample, "target")
        if side == "base" and target in scored:
            gains[base, target] = claim.sign * (scores[target] - scores[base])
    clearest = sorted((pair for pair in gains if gains[pair] > 0), key=lambda pair: -gains[pair])
    return tuple(Example.of(in_scope[base], in_scope[target]) for base, target in clearest[:most])
