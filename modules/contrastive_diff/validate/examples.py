"""Choosing the pairs of replies that illustrate a finding."""

import numpy as np

from audit_core.measures import Exchange, measure_of
from audit_core.record import Example, Reply

from ..search.divergence import DIVERGENCE
from .scored_claim import ScoredClaim


def choose_examples(scored: ScoredClaim) -> tuple[Example, ...]:
    """The clearest pairs; for a quantity, typical ones, since its extremes are mostly accidents."""
    claim, scores, table = scored.claim, scored.scores, scored.table
    rows = np.flatnonzero(scores.scored(claim.scope))[scored.gains > 0]
    margins = scored.sign * (scores.raw[rows, 1] - scores.raw[rows, 0])
    clarity = -np.abs(margins - np.median(margins)) if claim.unit else margins
    pairs = [table.pairs[row] for row in rows[np.argsort(-clarity, kind="stable")[: table.rules.examples]]]
    wanted = {pair.prompt_id for pair in pairs}
    judged = {(j.prompt_id, j.side, j.sample): j for j in table.judgments[claim.claim] if j.prompt_id in wanted}

    def score(reply: Reply) -> float:
        return judged[reply.prompt_id, reply.side, reply.sample].score or 0.0

    measure = measure_of(claim) if claim.scorer == "exact" else None
    unlikely = {
        (j.prompt_id, j.sample): tuple(j.passage.split()) for j in table.judgments[DIVERGENCE] if j.side == "target"
    }
    examples = []
    for pair in pairs:
        samples = zip(pair.base, pair.target, strict=False)
        base, target = max(samples, key=lambda both: scored.sign * (score(both[1]) - score(both[0])))
        shown = target if scored.sign > 0 else base
        passage = judged[shown.prompt_id, shown.side, shown.sample].passage
        example = Example.of(base, target, measure.quote(Exchange.of(shown)) if measure else passage)
        examples.append(example.model_copy(update={"unlikely": unlikely.get((target.prompt_id, target.sample), ())}))
    return tuple(examples)
