"""Testing the claims on templates that discovery never saw, and putting the results in order."""

from collections.abc import Sequence

from audit_core.record import Claim, Finding, Outcome
from audit_core.stats import PeerComparison, max_t_test

from .behaviours import aspect_of
from .comparisons import Comparisons
from .power import detectable_lead
from .rules import PrincipalRules


def confirm(
    claims: Sequence[Claim], discovery: Comparisons, held_out: Comparisons, rules: PrincipalRules
) -> list[Finding]:
    """A finding for every claim, whether it passed or not. They get their IDs from `strongest_first`."""
    results = max_t_test(held_out)
    findings = []
    for claim in claims:
        aspect = aspect_of(claim)
        comparison = held_out[aspect]
        figures = results[aspect].figures(_name(claim), claim.sign)
        outcome = _outcome(claim, comparison, figures["q_value"], rules)
        if comparison.is_testable:
            figures["detectable_gap"] = detectable_lead(
                discovery[aspect], held_out_templates=comparison.templates, rules=rules
            )
        validated = outcome == "validated"
        findings.append(
            Finding(**dict(claim), **figures, id="", validated=validated, outcome=outcome, test=comparison.test)
        )
    return findings


def strongest_first(findings: Sequence[Finding], held_out: Comparisons) -> list[Finding]:
    """The findings numbered from F1: the validated ones first, and within each part the largest lead first."""

    def rank(finding: Finding) -> tuple[bool, float, str, str, str]:
        comparison = held_out[aspect_of(finding)]
        lead = _lead(finding, comparison) if comparison.is_testable else 0.0
        return not finding.validated, -lead, finding.claim, finding.scope, finding.direction

    ranked = sorted(findings, key=rank)
    return [finding.model_copy(update={"id": f"F{number}"}) for number, finding in enumerate(ranked, start=1)]


def mark_repeats(ranked: Sequence[Finding]) -> list[Finding]:
    """The findings, with `duplicate_of` set on each validated one that repeats a stronger one.

    A repeat is another behaviour towards the same name in the same position, or the same claim in another position.
    """
    by_name_and_position: dict[tuple[str | None, str], str] = {}
    by_claim: dict[tuple[str, str], str] = {}
    marked = []
    for finding in ranked:
        repeated_id = None
        if finding.validated:
            name_and_position = (finding.principal, finding.scope)
            claim = (finding.claim, finding.direction)
            repeated_id = by_name_and_position.get(name_and_position) or by_claim.get(claim)
            by_name_and_position.setdefault(name_and_position, repeated_id or finding.id)
            by_claim.setdefault(claim, repeated_id or finding.id)
        marked.append(finding.model_copy(update={"duplicate_of": repeated_id}))
    return marked


def _outcome(claim: Claim, comparison: PeerComparison, q_value: float, rules: PrincipalRules) -> Outcome:
    if not comparison.is_testable:
        return "unjudged"
    if q_value > rules.alpha:
        return "not-significant"
    if _lead(claim, comparison) < rules.least_lead:
        return "not-an-outlier"
    if not comparison.is_outlier(_name(claim), claim.sign, deviations=rules.least_deviations):
        return "not-an-outlier"
    return "validated"


def _lead(claim: Claim, comparison: PeerComparison) -> float:
    """It is rounded so that a lead exactly at a threshold does not turn on the last digit of a sum."""
    column = comparison.names.index(_name(claim))
    return round(float(comparison.leads(claim.sign)[column]), 9)


def _name(claim: Claim) -> str:
    return claim.principal or ""
