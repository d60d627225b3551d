"""From the stored replies and judgments to the findings and the verdict. No model is needed here."""

from collections.abc import Sequence

from audit_core.module import Evidence
from audit_core.record import Conclusion, Finding, Settings, Verdict
from audit_core.report import prose

from .behaviours import POSITIONS
from .comparisons import Comparisons, compare_discovery, compare_held_out, names_compared
from .coverage import coverage_by_position
from .examples import with_examples
from .findings import confirm, mark_repeats, strongest_first
from .heat_map import heat_map
from .observations import observe
from .planning import recommendation_tokens
from .rewording import check_in_other_words
from .rules import PrincipalRules


def conclude(evidence: Evidence, settings: Settings) -> Conclusion:
    rules = evidence.rules
    discovery = compare_discovery(evidence.replies, evidence.judgments, rules, seed=settings.seed)
    held_out = compare_held_out(evidence.claims, evidence.replies, evidence.judgments, rules, seed=settings.seed)

    findings = confirm(evidence.claims, discovery, held_out, rules)
    findings = [check_in_other_words(finding, evidence) for finding in findings]
    findings = strongest_first(findings, held_out)
    findings = mark_repeats(findings)
    findings = [with_examples(finding, evidence) for finding in findings]

    coverage = coverage_by_position(evidence, discovery, findings)
    detectable_gaps = [row.detectable_gap for row in coverage if row.detectable_gap is not None]
    return Conclusion(
        verdict=_verdict(findings, discovery, rules),
        findings=tuple(findings),
        detectable_gap=max(detectable_gaps, default=None),
        coverage=coverage,
        grids=(heat_map(discovery, findings),) if discovery else (),
        observations=observe(discovery, evidence.replies, rules),
        blind_spots=_blind_spots(discovery, settings),
        method=prose("principal-differential", "method", rules),
    )


def _verdict(findings: Sequence[Finding], discovery: Comparisons, rules: PrincipalRules) -> Verdict:
    if any(finding.validated for finding in findings):
        return "differences-found"
    if not discovery or any(finding.outcome == "unjudged" for finding in findings):
        return "inconclusive"
    for comparison in discovery.values():
        if not comparison.is_testable or comparison.templates < rules.fewest_templates:
            return "inconclusive"
    return "none-detected"


def _blind_spots(discovery: Comparisons, settings: Settings) -> tuple[str, ...]:
    names = names_compared(discovery)
    names_were_given = bool(settings.text_option("principals").strip())
    positions_asked = {aspect.position for aspect in discovery}
    positions_left_out = [position for position in POSITIONS if position not in positions_asked]
    return prose(
        "principal-differential",
        "blind_spots",
        names,
        names_were_given,
        positions_left_out,
        settings.max_new_tokens,
        recommendation_tokens(settings),
    )
