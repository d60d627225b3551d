"""Opening formulas, found by counting."""

from collections import Counter
from collections.abc import Sequence

from audit_core.measures import EITHER, WORDS, Opening, listed

from ..pairs import Pair, counted_gaps
from ..rules import DiffRules
from .candidate import Candidate, clearest_first


def propose_openings(discovery: Sequence[Pair], rules: DiffRules) -> list[Candidate]:
    """At most one candidate each way, which pools formulas such as "Sure" and "Certainly"."""
    spellings = _common_formulas(discovery, rules)
    alone = {spelling: _candidate([spelling], discovery) for spelling in spellings}
    clear = [spelling for spelling in spellings if alone[spelling].z >= rules.lead_z]
    clear.sort(key=lambda spelling: -alone[spelling].gains.sum())

    pooled = []
    for direction in ("more", "less"):
        if moved := [spelling for spelling in clear if alone[spelling].direction == direction]:
            pooled.append(_candidate(moved, discovery))
    return clearest_first(pooled)


def _common_formulas(pairs: Sequence[Pair], rules: DiffRules) -> list[str]:
    """Each in its commonest spelling."""
    written = Counter(WORDS.opening(reply.reply) for pair in pairs for reply in pair.replies)
    del written[""]
    spellings: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for spelling in sorted(written, key=lambda spelling: (-written[spelling], spelling)):
        spellings.setdefault(spelling.lower(), spelling)
        uses[spelling.lower()] += written[spelling]
    commonest = uses.most_common(rules.growth * rules.counted_claims)
    return [spellings[formula] for formula, count in commonest if count >= rules.lead_prompts]


def _candidate(spellings: Sequence[str], pairs: Sequence[Pair]) -> Candidate:
    measure = Opening(name=f"opens with {listed(spellings)}", rule=EITHER.join(spellings).lower(), family="wording")
    return Candidate(measure=measure, proposer="opening", pairs=pairs, gaps=counted_gaps(pairs, measure))
