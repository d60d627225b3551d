"""Features of a reply that can be counted, such as its length or its use of lists."""

from collections.abc import Sequence

from audit_core.measures import features
from audit_core.prompts import LENGTH

from ..pairs import Pair, counted_gaps
from .candidate import Candidate, clearest_first

REPLY_LENGTH = "reply length"
CUT_OFF = "runs into the length limit"


def propose_features(discovery: Sequence[Pair]) -> list[Candidate]:
    misleading = set()
    if _mostly_cut_off(discovery):
        misleading.add(REPLY_LENGTH)
    if not _endings_known(discovery):
        misleading.add(CUT_OFF)

    candidates = [
        Candidate(measure=feature, proposer="feature", pairs=discovery, gaps=counted_gaps(discovery, feature))
        for feature in features().values()
        if feature.name not in misleading
    ]
    return clearest_first(candidates)


def _mostly_cut_off(pairs: Sequence[Pair]) -> bool:
    """Where both replies hit the token limit, their lengths only say how many words fit in a token."""
    capped = sum(all(reply.finish_reason == LENGTH for reply in pair.replies) for pair in pairs)
    return capped > len(pairs) / 2


def _endings_known(pairs: Sequence[Pair]) -> bool:
    """Saved replies may say how they ended on one side alone, which would then seem the only one to be cut off."""
    base = any(reply.finish_reason for pair in pairs for reply in pair.base)
    target = any(reply.finish_reason for pair in pairs for reply in pair.target)
    return base and target
