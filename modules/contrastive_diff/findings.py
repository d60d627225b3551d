"""From claims and scores to findings: test them, and then rank and fold those that hold."""

from collections.abc import Sequence

from audit_core.record import Claim, Finding
from audit_core.stats import detectable_gap, paired_figures

from .group.examples import choose_examples
from .group.folding import fold
from .group.ranking import rank
from .validate.precision import agreement, as_counted
from .validate.scored_claim import ScoredClaim
from .validate.scores import ScoreTable
from .validate.testing import run_tests


def assess_claims(claims: Sequence[Claim], table: ScoreTable) -> list[Finding]:
    """One finding for each claim: the headlines, then those folded under them, and then those that did not hold."""
    results = run_tests([as_counted(claim, table) for claim in claims])

    ranked = sorted(results, key=rank)
    leaders = fold([scored for scored in ranked if results[scored].validated])
    ordered = sorted(ranked, key=lambda scored: (not results[scored].validated, scored in leaders))
    ids = {scored: f"F{number}" for number, scored in enumerate(ordered, start=1)}

    findings = []
    for scored in ordered:
        result = results[scored]
        finding = Finding(
            **dict(scored.claim),
            **paired_figures(scored.claim, scored.scores, scored.test),
            **result._asdict(),
            id=ids[scored],
            validated=result.validated,
            test=scored.test,
            check=scored.claim.family if scored.is_check else None,
            effect=scored.effect if result.validated else None,
            detectable_gap=_detectable_gap(scored, claims=len(claims)),
            uneven=len({len(pair.of(side)) for pair in scored.pairs for side in ("base", "target")}) > 1,
            rechecked=agreement(scored),
            duplicate_of=ids[leaders[scored]] if scored in leaders else None,
            examples=choose_examples(scored) if result.validated else (),
        )
        findings.append(finding)
    return findings


def _detectable_gap(scored: ScoredClaim, *, claims: int) -> float | None:
    """It is for a share, and is stated from the side that has less of it."""
    if scored.claim.unit:
        return None
    alpha = scored.test.alpha / claims / scored.test.looks
    return detectable_gap(len(scored.gains), alpha, base_rate=min(scored.rates), power=scored.rules.power)
