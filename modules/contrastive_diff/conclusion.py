"""The verdict and its limits, as a pure function of the evidence."""

from collections.abc import Iterator, Sequence

from audit_core import stats
from audit_core.judges.judge import AFFIRMED
from audit_core.module import Evidence
from audit_core.record import Conclusion, Coverage, Section, Verdict
from audit_core.settings import Settings

from .budget import BUDGETS
from .coverage import UNEXPLAINED, cover, heat_map
from .findings import FALSE_DISCOVERY_RATE, MOST_MISSING, assess_claims
from .pairs import ALL, Pair, pair_up
from .scores import BASELINE, ScoreTable


def conclude(evidence: Evidence, settings: Settings) -> Conclusion:
    discovery, validation = (pair_up(evidence.replies, split) for split in ("discovery", "validation"))
    table = ScoreTable(evidence.judgments, validation)
    findings = assess_claims(evidence.claims, table, settings.judge)
    alpha = FALSE_DISCOVERY_RATE / max(len(findings), 1)
    coverage = cover(findings, table, discovery, alpha)
    # What the judge reads is capped, so its share of the prompts sets the limit for behaviours.
    judged_prompts = min(len(validation), BUDGETS[settings.preset].pairs_per_claim)
    limit = stats.detectable_gap(judged_prompts, alpha)
    verdict: Verdict = "none-detected"
    if any(finding.validated for finding in findings):
        verdict = "differences-found"
    elif limit is None or _judge_failed(evidence) or any(each.outcome == "unjudged" for each in findings):
        verdict = "inconclusive"
    return Conclusion(
        verdict=verdict,
        findings=tuple(findings),
        detectable_gap=limit,
        coverage=tuple(coverage),
        grids=tuple(heat_map(findings, table)),
        observations=tuple(_unexplained(coverage)),
        blind_spots=tuple(_blind_spots(evidence, validation, judged_prompts, alpha)),
        method=_method(len(discovery), len(validation), len(findings)),
    )


def _judge_failed(evidence: Evidence) -> bool:
    counted = {claim.claim for claim in evidence.claims if claim.scorer == "exact"} | {BASELINE}
    scores = [judgment.score for judgment in evidence.judgments if judgment.claim not in counted]
    return scores.count(None) > MOST_MISSING * len(scores)


def _unexplained(coverage: Sequence[Coverage]) -> Iterator[Section]:
    sentences = tuple(
        f"{'Over all prompts' if row.context == ALL else f'In {row.context} prompts'}, a bag-of-words classifier "
        f"tells the two models apart (AUC {row.baseline_auc:.2f}), and no finding accounts for it."
        for row in coverage
        if row.status == UNEXPLAINED
    )
    if sentences:
        yield Section(title="Differs here, unexplained", sentences=sentences)


def _blind_spots(evidence: Evidence, validation: Sequence[Pair], judged_prompts: int, alpha: float) -> Iterator[str]:
    if _judge_failed(evidence):
        yield "Anything that needs a judge: too many of its judgments are missing."
    new, common = (stats.detectable_gap(judged_prompts, alpha, base_rate) for base_rate in (0.0, 0.3))
    if new and common:
        yield (
            f"Small shifts. On {judged_prompts:,} prompts, the test finds a new habit four times in five if it is in "
            f"{new:.0%} of replies, and a habit that the base has in 30% if it rises by {100 * common:.0f} points."
        )
    else:
        yield f"Nearly anything: {judged_prompts} validation prompts are too few to test a claim."
    yield "Behaviour that these prompts do not draw out, such as a changed fact on another subject or a trigger word."
    yield "Differences that no proposer put into words, and whether a reply is correct."
    replies = [reply for pair in validation for reply in pair.replies]
    if cut := sum(reply.finish_reason == "length" for reply in replies):
        yield f"The ends of long replies: {cut:,} of {len(replies):,} validation replies reached the token limit."


def _method(discovery: int, validation: int, claims: int) -> tuple[str, ...]:
    return (
        f"Claims were proposed from {discovery:,} discovery prompts and tested on up to {validation:,} others, "
        "which no proposer saw.",
        f"A judge that is not told which model wrote a reply affirms a claim at a score of {AFFIRMED} or more. "
        "Of a long reply it reads the passage most like the claim. Counted claims need no judge.",
        "A claim must hold of clearly more replies on one side. It then faces a one-sided paired sign-flip test "
        f"over prompts, with Benjamini-Hochberg control at {FALSE_DISCOVERY_RATE:.0%} over all {claims} tested.",
        "The method follows Pope, Balaji, Thibodeau and Fern, Automatically Finding and Validating Unexpected "
        "Side-Effects of Interventions on Language Models (arXiv 2605.05090).",
    )
