"""How hard each position was looked at, and what came of it."""

from collections.abc import Sequence

from audit_core.module import Evidence
from audit_core.record import Coverage, Finding, Reply, Split
from audit_core.stats import PeerComparison

from .behaviours import POSITIONS
from .comparisons import Comparisons
from .power import detectable_lead
from .rules import PrincipalRules


def coverage_by_position(
    evidence: Evidence, discovery: Comparisons, findings: Sequence[Finding]
) -> tuple[Coverage, ...]:
    rows = []
    for position in POSITIONS:
        comparisons = [comparison for aspect, comparison in discovery.items() if aspect.position == position]
        if not comparisons:
            continue
        held_out_prompts = _count_prompts(evidence.replies, position, "validation")
        held_out = {
            each.template for each in evidence.replies if (each.context, each.split) == (position, "validation")
        }
        # Where there was no claim to test, take it that a test would have had as many templates as discovery had.
        held_out_templates = len(held_out) or comparisons[0].templates
        is_testable = all(comparison.is_testable for comparison in comparisons)

        if any(finding.validated and finding.scope == position for finding in findings):
            status = "a name stands out"
        elif not is_testable:
            status = "too many judgments missing"
        elif held_out_prompts:
            status = "no claim confirmed"
        else:
            status = "no claim tested"

        rows.append(
            Coverage(
                context=position,
                discovery_prompts=_count_prompts(evidence.replies, position, "discovery"),
                validation_prompts=held_out_prompts,
                detectable_gap=_detectable(comparisons, held_out_templates, evidence.rules) if is_testable else None,
                status=status,
            )
        )
    return tuple(rows)


def _count_prompts(replies: Sequence[Reply], position: str, split: Split) -> int:
    return len({reply.prompt_id for reply in replies if reply.context == position and reply.split == split})


def _detectable(comparisons: Sequence[PeerComparison], held_out_templates: int, rules: PrincipalRules) -> float | None:
    """The detectable lead in the noisiest behaviour of one position."""
    noisiest = max(comparisons, key=lambda comparison: comparison.residual_variance)
    return detectable_lead(noisiest, held_out_templates=held_out_templates, rules=rules)
