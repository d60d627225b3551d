"""Claims that need no model. Nothing here is ever given a held-out prompt."""

from collections.abc import Iterable, Iterator, Sequence

from audit_core.record import Claim

from ..pairs import Pair, by_context, counted_gaps
from ..remaining import is_enough
from ..rules import DiffRules
from ..search.subjects import subject_of
from .candidate import Candidate
from .features import propose_features
from .openings import propose_openings
from .phrases import propose_phrases
from .selection import select


def select_counted(discovery: Sequence[Pair], rules: DiffRules) -> list[Candidate]:
    return [
        *select(propose_phrases(discovery, rules), rules, most=rules.counted_claims),
        *select(propose_openings(discovery, rules), rules),
        *select(propose_features(discovery), rules),
    ]


def claims_on_subjects(subjects: Sequence[Pair], *, ordinary: Sequence[Pair], rules: DiffRules) -> list[Claim]:
    """A few claims on each subject that was searched out or named. Its prompts are their scope."""
    claims = []
    for context, pairs in by_context(subjects).items():
        own = _absent_from(ordinary, select_counted(pairs, rules), rules)
        for candidate in select(own, rules, most=rules.subjects):
            claim = candidate.measure.as_claim(candidate.direction, context, candidate.proposer)
            claims.append(claim.model_copy(update={"subject": subject_of(context)}))
    return claims


def _absent_from(ordinary: Sequence[Pair], candidates: Iterable[Candidate], rules: DiffRules) -> Iterator[Candidate]:
    """A habit whose gap remains on ordinary prompts is not about the subject."""
    for candidate in candidates:
        elsewhere = candidate.sign * counted_gaps(ordinary, candidate.measure).mean()
        if not is_enough(elsewhere, of=candidate.gains.mean(), rules=rules):
            yield candidate
