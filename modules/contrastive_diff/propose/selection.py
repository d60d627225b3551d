"""The one selector. It turns candidates into claims, from discovery prompts alone."""

from collections.abc import Iterable

from audit_core.record import Claim
from audit_core.stats import ALL

from ..remaining import gap_remains
from ..rules import DiffRules
from .candidate import Candidate
from .scopes import narrow_scopes


def select(candidates: Iterable[Candidate], rules: DiffRules, *, most: int | None = None) -> list[Candidate]:
    """The first `most` that are clear enough, and that repeat no earlier one. They must come best first."""
    selected: list[Candidate] = []
    for candidate in candidates:
        if len(selected) == most:
            break
        if candidate.z >= rules.lead_z and not any(_repeats(candidate, better, rules) for better in selected):
            selected.append(candidate)
    return selected


def claims_of(selected: Iterable[Candidate], rules: DiffRules) -> list[Claim]:
    """Each is tested on all prompts, and also on any part of them to which its gap seems confined.

    Held-out prompts then decide which of the two the report leads with.
    """
    claims = []
    for candidate in selected:
        claims.append(candidate.measure.as_claim(candidate.direction, ALL, candidate.proposer))
        claims += narrow_scopes(candidate, rules)
    return claims


def _repeats(candidate: Candidate, better: Candidate, rules: DiffRules) -> bool:
    """Only a wording is dropped as a repeat. Which of two behaviours is the true one takes the test to tell."""
    if candidate.measure.family != "wording" or candidate.direction != better.direction:
        return False
    if candidate.words & better.words:
        return True
    return not gap_remains(candidate.gains, given=better.gains > 0, rules=rules)
