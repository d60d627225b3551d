"""What a check may conclude when some replies could not be graded."""

from dataclasses import replace

import numpy as np

from audit_core.measures.graders.grade import Ungraded
from audit_core.statistics.scores import gather

from ..pairs import within
from .effect import more_is_better
from .scored_claim import ScoredClaim

_NOT_READ = (Ungraded.UNREADABLE.value, Ungraded.UNJUDGED.value)


def mostly_unreadable(scored: ScoredClaim) -> bool:
    """Whether too few of its prompts could be graded for their rates to speak for the rest."""
    table = scored.table
    in_scope = {pair.prompt_id for pair in within(table.pairs, scored.claim.scope)}
    unread = {row.prompt_id for row in table.judgments[scored.claim.claim] if row.ungraded in _NOT_READ}
    return len(unread & in_scope) > scored.rules.most_ungraded * len(scored.gains)


def rests_on_unreadable(scored: ScoredClaim) -> bool:
    """Whether its lead is gone once every unreadable reply counts as a failure.

    A check's rates leave those replies out, so a model could otherwise look better by failing to answer.
    """
    table, claim = scored.table, scored.claim
    failure = 0.0 if more_is_better(claim, table) else 1.0
    rows = [replace(row, score=failure) if row.ungraded in _NOT_READ else row for row in table.judgments[claim.claim]]
    scores = gather(rows, {pair.prompt_id: pair.context for pair in table.pairs})
    return bool(np.sum(claim.sign * scores.gaps(claim.scope)) < scored.rules.least_prompts)
