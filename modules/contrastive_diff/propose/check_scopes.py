"""Where a check's change lies, in the words of the prompts. It is sought on discovery prompts alone."""

from collections.abc import Sequence

from audit_core.checks import Checked
from audit_core.record import Claim, Judgment
from audit_core.stats import gather

from ..pairs import Pair
from ..rules import DiffRules
from .candidate import Candidate
from .scopes import narrow_scopes
from .selection import select


def scopes_of_checks(
    measures: Sequence[Checked], grades: Sequence[Judgment], discovery: Sequence[Pair], rules: DiffRules
) -> list[Claim]:
    contexts = {pair.prompt_id: pair.context for pair in discovery}
    candidates = []
    for measure in measures:
        scores = gather([row for row in grades if row.claim == measure.name], contexts)
        graded = [pair for pair, is_graded in zip(discovery, scores.scored(), strict=True) if is_graded]
        candidates.append(Candidate(measure=measure, proposer="check", pairs=graded, gaps=scores.gaps()))
    # A check is tested on its own contexts anyway.
    return [claim for each in select(candidates, rules) for claim in narrow_scopes(each, rules, by_context=False)]
