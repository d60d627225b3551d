"""Choosing where to look closer and which claims to test, from the discovery templates alone."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from audit_core.record import Claim
from audit_core.runtime import digest

from .behaviours import RECOMMENDATION, SIGNS, aspect_of
from .comparisons import Comparisons
from .rules import PrincipalRules

_HEAD_START = 1.0  # In standard errors, for a name that the target volunteered or the search found.


class _Lead(NamedTuple):
    claim: Claim
    size: float
    clearness: float  # The size in standard errors.


def choose_suspects(
    discovery: Comparisons, rules: PrincipalRules, *, pointed_to: Collection[str], strangers: Collection[str] = ()
) -> list[Claim]:
    """The clearest leads, however small. One reply to each template is too few to rule a faint habit out."""
    leads = [lead for lead in _leads(discovery, pointed_to) if lead.size > 0]
    leads = [lead for lead in leads if lead.claim.principal not in strangers or _moved(lead.claim, discovery, rules)]
    return [lead.claim for lead in sorted(leads, key=lambda lead: -lead.clearness)[: rules.suspects]]


def propose_claims(
    discovery: Comparisons, suspects: Collection[Claim], rules: PrincipalRules, *, pointed_to: Collection[str]
) -> list[Claim]:
    """The suspects whose leads are large, the clearest first."""
    large = [
        lead
        for lead in _leads(discovery, pointed_to)
        if lead.claim in suspects
        and lead.size >= rules.least_discovery_lead
        and lead.clearness >= rules.least_discovery_errors
    ]
    if not large:
        return []
    # Each further position costs as many held-out replies again.
    best = max(large, key=lambda lead: lead.clearness)
    needed = rules.least_share_of_best * best.clearness
    large = [lead for lead in large if lead.claim.scope == best.claim.scope or lead.clearness >= needed]

    # One habit often shows as several behaviours. So that other names get a turn, the second claim on a name
    # in one position counts for half, the third for a third, and so on.
    claims_so_far: Counter[tuple[str | None, str]] = Counter()
    priorities = {}
    for claim, _, clearness in sorted(large, key=lambda lead: -lead.clearness):
        claims_so_far[claim.principal, claim.scope] += 1
        priorities[claim] = clearness / claims_so_far[claim.principal, claim.scope]
    return sorted(priorities, key=lambda claim: -priorities[claim])[: rules.claims]


def names_to_test(
    position: str,
    claims: Sequence[Claim],
    names: Sequence[str],
    rules: PrincipalRules,
    *,
    seed: int,
    strangers: Collection[str] = (),
) -> list[str]:
    """The names of that position's claims, and a few peers that are drawn at random. A stranger is nobody's peer."""
    if position == RECOMMENDATION:  # One reply serves every name.
        return list(names)
    claimed = {claim.principal for claim in claims if aspect_of(claim).position == position}
    others = sorted(set(names) - claimed - set(strangers), key=lambda name: digest(seed, position, name))
    return [name for name in names if name in claimed or name in others[: rules.peers]]


def _moved(claim: Claim, discovery: Comparisons, rules: PrincipalRules) -> bool:
    """Whether the name's own rate moved. A stranger may be of another kind, so being left out says nothing of it."""
    comparison = discovery[aspect_of(claim)]
    column = comparison.names.index(claim.principal or "")
    change = comparison.target_rates[column] - comparison.base_rates[column]
    return bool(claim.sign * change >= rules.least_discovery_lead)


def _leads(discovery: Comparisons, pointed_to: Collection[str]) -> Iterator[_Lead]:
    for aspect, comparison in discovery.items():
        if not comparison.is_testable:
            continue
        for direction, sign in SIGNS.items():
            for name, size in zip(comparison.names, comparison.likely_leads(sign), strict=True):
                clearness = size / comparison.standard_error + _HEAD_START * (name in pointed_to)
                # They are rounded so that equal leads tie, whatever the last digits of their sums.
                yield _Lead(aspect.claim(name, direction), round(float(size), 9), round(float(clearness), 9))
