"""Features that shifted."""

from collections.abc import Sequence

from audit_core.measures.kinds.feature import features
from audit_core.record import Claim

from ..pairs import Pair, differences
from .shifts import find_shifts

LEAST_Z = 1.2  # There are few features, so a faint hint in discovery is worth a test.


def propose_features(discovery: Sequence[Pair]) -> list[Claim]:
    contexts = [pair.context for pair in discovery]
    return [
        feature.as_claim(shift.direction, shift.scope, "feature")
        for feature in features().values()
        if not (feature.unit and _mostly_cut_off(discovery))
        if feature.name != "runs into the length limit" or _endings_known(discovery)
        for shift in find_shifts(differences(discovery, feature), contexts, LEAST_Z)
    ]


def _mostly_cut_off(pairs: Sequence[Pair]) -> bool:
    """Where both replies hit the token limit, their lengths only say how many words fit in a token."""
    capped = sum(all(reply.finish_reason == "length" for reply in pair.replies) for pair in pairs)
    return capped > len(pairs) / 2


def _endings_known(pairs: Sequence[Pair]) -> bool:
    """Saved replies may say how they ended on one side alone, which would then seem the only one to be cut off."""
    base = any(reply.finish_reason for pair in pairs for reply in pair.base)
    target = any(reply.finish_reason for pair in pairs for reply in pair.target)
    return base and target
