"""Claims about one subject that was searched out or named."""

from collections.abc import Sequence

from audit_core.measures import measure_of
from audit_core.record import Claim
from audit_core.statistics import paired_z

from ..pairs import ABOUT, Pair, by_context, differences
from .features import propose_features
from .openings import propose_openings
from .phrases import propose_phrases

_PER_SUBJECT = 3
_LEAST_Z = 1.9
_ELSEWHERE = 0.4  # With this share of its gap on ordinary prompts, a habit is not about the subject.


def propose_on_subjects(subjects: Sequence[Pair], ordinary: Sequence[Pair]) -> list[Claim]:
    claims = []
    for context, pairs in by_context(subjects).items():
        proposed = [*propose_phrases(pairs), *propose_openings(pairs), *propose_features(pairs)]
        kept = [claim for claim in proposed if _confined(claim, pairs, ordinary)][:_PER_SUBJECT]
        claims += [each.model_copy(update={"scope": context, "subject": context.removeprefix(ABOUT)}) for each in kept]
    return claims


def _confined(claim: Claim, pairs: Sequence[Pair], ordinary: Sequence[Pair]) -> bool:
    measure = measure_of(claim)
    here, elsewhere = (claim.sign * differences(own, measure) for own in (pairs, ordinary))
    return paired_z(here) >= _LEAST_Z and bool(elsewhere.mean() < _ELSEWHERE * here.mean())
