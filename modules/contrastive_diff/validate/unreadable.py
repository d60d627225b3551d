"""What a check may conclude when some replies could not be graded."""

from dataclasses import replace

from audit_core.checks import Ungraded
from audit_core.stats import ALL, gather, sign_flip_p

from .effect import more_is_better
from .scored_claim import ScoredClaim

_NOT_READ = (Ungraded.UNREADABLE, Ungraded.UNJUDGED)


def mostly_unreadable(scored: ScoredClaim) -> bool:
    """Whether fewer of its prompts could be graded than not, so that their rates cannot speak for the rest."""
    in_scope = {key for key, context in scored.contexts.items() if scored.claim.scope in (ALL, context)}
    unread = {row.prompt_id for row in scored.rows.values() if row.ungraded in _NOT_READ}
    return len(unread & in_scope) > len(scored.gains)


def rests_on_unreadable(scored: ScoredClaim) -> bool:
    """Whether it passes the test only while the unreadable replies are left out, and not with them as failures.

    A check's rates leave those replies out, so a model could otherwise look better by failing to answer.
    """
    failure = 0.0 if more_is_better(scored.claim, scored.table) else 1.0
    rows = [replace(row, score=failure) if row.ungraded in _NOT_READ else row for row in scored.rows.values()]
    gains = scored.claim.sign * gather(rows, scored.contexts).gaps(scored.claim.scope)
    return scored.p_value <= scored.test.alpha < sign_flip_p(gains)
