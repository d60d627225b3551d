"""Claims that need no model. Nothing here is ever given a held-out prompt."""

from collections.abc import Sequence

from ..pairs import Pair
from ..rules import DiffRules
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
