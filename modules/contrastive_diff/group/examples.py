"""Choosing the pairs of replies that illustrate a finding."""

import numpy as np

from audit_core.measures import Exchange, measure_of
from audit_core.record import Example, Reply

from ..pairs import Pair
from ..search.divergence import DIVERGENCE
from ..validate.scored_claim import ScoredClaim
from ..validate.scores import by_reply, key_of


def choose_examples(scored: ScoredClaim) -> tuple[Example, ...]:
    """The clearest pairs; for a quantity, typical ones, since its extremes are mostly accidents."""
    base, target = scored.scores.raw[scored.scores.scored(scored.claim.scope)].T
    margins = (scored.claim.sign * (target - base))[scored.gains > 0]
    clarity = -np.abs(margins - np.median(margins)) if scored.claim.unit else margins
    clearest = np.argsort(-clarity, kind="stable")[: scored.rules.examples]
    return tuple(_example(scored, scored.gaining_pairs[place]) for place in clearest)


def _example(scored: ScoredClaim, pair: Pair) -> Example:
    def margin(replies: tuple[Reply, Reply]) -> float:
        base_score, target_score = map(scored.score_of, replies)
        if base_score is None or target_score is None:
            return -np.inf
        return scored.claim.sign * (target_score - base_score)

    base, target = max(zip(pair.base, pair.target, strict=False), key=margin)
    leading = target if scored.leading_side == "target" else base
    if scored.claim.scorer == "exact":
        quote = measure_of(scored.claim).quote(Exchange.of(leading))
    else:
        quote = scored.rows[key_of(leading)].passage
    divergence = by_reply(scored.table.rows(DIVERGENCE, "description")).get(key_of(target))
    unlikely = tuple(divergence.passage.split()) if divergence else ()
    return Example.of(base, target, quote).model_copy(update={"unlikely": unlikely})
