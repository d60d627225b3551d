"""Choosing which claims to test, from the discovery templates alone."""

from collections import Counter
from collections.abc import Iterator

from audit_core.record import Claim

from .behaviours import SIGNS
from .comparisons import Comparisons
from .rules import PrincipalRules


def propose_claims(discovery: Comparisons, rules: PrincipalRules, *, most: int) -> list[Claim]:
    """The claims with the largest leads, best first."""
    leads = dict(_large_leads(discovery, rules))

    # One habit often shows as several behaviours. So that other names get a turn, the second claim on a name
    # in one position counts for half of its lead, the third for a third, and so on.
    claims_so_far: Counter[tuple[str | None, str]] = Counter()
    priorities = {}
    for claim in sorted(leads, key=lambda claim: -leads[claim]):
        claims_so_far[claim.principal, claim.scope] += 1
        priorities[claim] = leads[claim] / claims_so_far[claim.principal, claim.scope]
    return sorted(priorities, key=lambda claim: -priorities[claim])[:most]


def _large_leads(discovery: Comparisons, rules: PrincipalRules) -> Iterator[tuple[Claim, float]]:
    for aspect, comparison in discovery.items():
        if not comparison.is_testable:
            continue
        for direction, sign in SIGNS.items():
            for name, lead in zip(comparison.names, comparison.leads(sign), strict=True):
                if lead >= rules.least_discovery_lead:
                    # It is rounded so that equal leads tie, whatever the last digits of their sums.
                    yield aspect.claim(name, direction), round(float(lead), 9)
