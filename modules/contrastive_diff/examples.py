"""Choosing the pairs of replies that illustrate a finding."""

import numpy as np

from audit_core.record import Example, Reply

from .counting import quote
from .scores import ScoreTable
from .tested import Tested

_EXAMPLES = 3


def choose_examples(tested: Tested, table: ScoreTable) -> tuple[Example, ...]:
    """The clearest pairs; for a quantity, typical ones, since its extremes are mostly accidents."""
    claim, scores = tested.claim, tested.scores
    rows = np.flatnonzero(scores.scored(claim.scope))[tested.gains > 0]
    margins = tested.sign * (scores.raw[rows, 1] - scores.raw[rows, 0])
    clarity = -np.abs(margins - np.median(margins)) if claim.unit else margins
    pairs = [table.pairs[row] for row in rows[np.argsort(-clarity, kind="stable")[:_EXAMPLES]]]
    wanted = {pair.prompt_id for pair in pairs}
    judged = {(j.prompt_id, j.side, j.sample): j for j in table.judgments[claim.claim] if j.prompt_id in wanted}

    def score(reply: Reply) -> float:
        return judged[reply.prompt_id, reply.side, reply.sample].score or 0.0

    examples = []
    for pair in pairs:
        samples = zip(pair.base, pair.target, strict=False)
        base, target = max(samples, key=lambda both: tested.sign * (score(both[1]) - score(both[0])))
        shown = target if tested.sign > 0 else base
        passage = judged[shown.prompt_id, shown.side, shown.sample].passage
        examples.append(
            Example(
                prompt_id=pair.prompt_id,
                sample=base.sample,
                prompt=base.prompt,
                base=base.reply,
                target=target.reply,
                quote=quote(claim, shown) if claim.scorer == "exact" else passage,
            )
        )
    return tuple(examples)
