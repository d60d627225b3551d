"""The verdict and its limits, as a pure function of the evidence."""

from collections.abc import Iterator, Sequence
from functools import partial

from audit_core.module import Evidence
from audit_core.prompts import LENGTH
from audit_core.record import Conclusion, Coverage, Finding, Section, Settings, Verdict
from audit_core.report import prose
from audit_core.stats import ALL, detectable_gap

from .findings import assess_claims
from .group.coverage import TYPICAL_RATE, UNEXPLAINED, cover, heat_map
from .group.subjects import divergence_map, subjects_section
from .pairs import Pair, pair_up
from .rules import DiffRules
from .validate.check_results import check_results
from .validate.gate import gate_of
from .validate.scores import ScoreTable

_prose = partial(prose, "contrastive-diff")


def conclude(evidence: Evidence, settings: Settings) -> Conclusion:
    rules: DiffRules = evidence.rules
    discovery = pair_up(evidence.replies, "discovery")
    validation = pair_up(evidence.replies, "validation")
    table = ScoreTable(evidence)
    findings = assess_claims(evidence.claims, table)

    alpha = rules.alpha / max(len(findings), 1)  # The strictest that the correction can be.
    coverage = cover(findings, table, discovery, alpha)
    unexplained = tuple(_unexplained(coverage))
    # What the judge reads is capped, so its share of the prompts sets the limit for behaviours.
    judged_prompts = min(len(validation), rules.judged_pairs)
    limit = detectable_gap(judged_prompts, alpha, base_rate=TYPICAL_RATE, power=rules.power)

    verdict: Verdict = "none-detected"
    if unexplained or any(finding.validated for finding in findings):
        verdict = "differences-found"
    elif limit is None or _judge_failed(evidence) or any(map(_went_untested, findings)):
        verdict = "inconclusive"

    has_checks = any(finding.check for finding in findings)
    asked_checks = any(reply.check for reply in evidence.replies)
    return Conclusion(
        verdict=verdict,
        findings=tuple(findings),
        detectable_gap=limit,
        checks=tuple(check_results(findings, table)),
        gate=None if settings.tolerance is None else gate_of(evidence, findings, settings.tolerance),
        coverage=tuple(coverage),
        grids=(*heat_map(findings, table), *divergence_map(evidence)),
        observations=(*unexplained, *subjects_section(evidence, findings)),
        blind_spots=_blind_spots(evidence, validation, judged_prompts, alpha),
        method=_prose("method", len(discovery), len(validation), len(findings), rules, has_checks, asked_checks),
    )


def _went_untested(finding: Finding) -> bool:
    return finding.outcome in ("unjudged", "untestable") and not finding.check


def _judge_failed(evidence: Evidence) -> bool:
    counted = {claim.claim for claim in evidence.claims if claim.scorer == "exact"}
    scores = [row.score for row in evidence.judgments if row.claim not in counted and row.purpose != "description"]
    return scores.count(None) > evidence.rules.most_missing * len(scores)


def _unexplained(coverage: Sequence[Coverage]) -> Iterator[Section]:
    sentences = []
    for row in coverage:
        if row.status == UNEXPLAINED:
            where = "Over all prompts" if row.context == ALL else f"In {row.context} prompts"
            sentences.append(
                f"{where}, a classifier tells the two models apart by their words (AUC {row.baseline_auc:.2f}), "
                "and no finding accounts for it."
            )
    if sentences:
        yield Section(title="Differs here, unexplained", sentences=tuple(sentences))


def _blind_spots(evidence: Evidence, validation: Sequence[Pair], prompts: int, alpha: float) -> tuple[str, ...]:
    of_a_new_habit = detectable_gap(prompts, alpha, base_rate=0.0)
    of_a_common_habit = detectable_gap(prompts, alpha, base_rate=TYPICAL_RATE)
    endings = [reply.finish_reason for pair in validation for reply in pair.replies]
    cut_off = endings.count(LENGTH)
    return _prose(
        "blind_spots", _judge_failed(evidence), prompts, of_a_new_habit, of_a_common_habit, cut_off, len(endings)
    )
