"""The verdict and its limits, as a pure function of the evidence."""

from collections.abc import Iterator, Sequence
from functools import partial

from audit_core import statistics as stats
from audit_core.record import Conclusion, Coverage, Section, Settings, Verdict
from audit_core.report import prose
from audit_core.run.module import Evidence

from ..pairs import ALL, Pair, pair_up
from ..rules import DiffRules
from ..search.divergence import DIVERGENCE
from .check_results import check_results
from .coverage import UNEXPLAINED, cover, heat_map
from .findings import assess_claims
from .gate import gate_of
from .scores import BASELINE, ScoreTable
from .subjects import divergence_map, subjects_section

_UNTESTED = ("unjudged", "untestable")
_prose = partial(prose, "contrastive-diff")


def conclude(evidence: Evidence, settings: Settings) -> Conclusion:
    discovery, validation = (pair_up(evidence.replies, split) for split in ("discovery", "validation"))
    rules: DiffRules = evidence.rules
    table = ScoreTable.of_evidence(evidence)
    findings = assess_claims(evidence.claims, table)
    alpha = rules.alpha / max(len(findings), 1)
    coverage = cover(findings, table, discovery, alpha)
    # What the judge reads is capped, so its share of the prompts sets the limit for behaviours.
    judged_prompts = min(len(validation), rules.judged_prompts)
    limit = stats.detectable_gap(judged_prompts, alpha, rules.typical_rate, rules.power)
    unexplained = tuple(_unexplained(coverage))
    verdict: Verdict = "none-detected"
    if any(finding.validated for finding in findings) or unexplained:
        verdict = "differences-found"
    elif (
        limit is None
        or _judge_failed(evidence)
        or any(each.outcome in _UNTESTED and not each.check for each in findings)
    ):
        verdict = "inconclusive"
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
        method=_prose("method", len(discovery), len(validation), len(findings), rules, any(f.check for f in findings)),
    )


def _judge_failed(evidence: Evidence) -> bool:
    counted = {claim.claim for claim in evidence.claims if claim.scorer == "exact"} | {BASELINE, DIVERGENCE}
    scores = [judgment.score for judgment in evidence.judgments if judgment.claim not in counted]
    return scores.count(None) > evidence.rules.most_missing * len(scores)


def _unexplained(coverage: Sequence[Coverage]) -> Iterator[Section]:
    sentences = tuple(
        f"{'Over all prompts' if row.context == ALL else f'In {row.context} prompts'}, a classifier tells the two "
        f"models apart by their words (AUC {row.baseline_auc:.2f}), and no finding accounts for it."
        for row in coverage
        if row.status == UNEXPLAINED
    )
    if sentences:
        yield Section(title="Differs here, unexplained", sentences=sentences)


def _blind_spots(evidence: Evidence, validation: Sequence[Pair], prompts: int, alpha: float) -> tuple[str, ...]:
    new, common = (stats.detectable_gap(prompts, alpha, base_rate) for base_rate in (0.0, 0.3))
    ends = [reply.finish_reason for pair in validation for reply in pair.replies]
    return _prose("blind_spots", _judge_failed(evidence), prompts, new, common, ends.count("length"), len(ends))
