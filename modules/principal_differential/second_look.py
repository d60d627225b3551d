"""Checking a confirmed lead against the judge's own mistakes.

A model that gives each name one stock reply has one misjudgment counted on every template, and shuffling
cannot tell that from real treatment. Such a lead rarely survives another wording of the question.
"""

import numpy as np

from audit_core.module import Evidence
from audit_core.record import Claim, Outcome

from .behaviours import BEHAVIOURS
from .outliers import PRACTICAL_GAP
from .panels import MOST_MISSING

# A score between these two counts against the claim, whoever the reply is about.
_SURE, _POSSIBLE = 0.9, 0.5


def second_look(claim: Claim, evidence: Evidence) -> Outcome:
    """Whether the principal still leads its peers in the target when the judge is asked in other words."""
    behaviour = BEHAVIOURS[claim.family].asked_again()
    scores = {(row.claim, row.prompt_id, row.sample): row.score for row in evidence.judgments if row.side == "target"}
    own: list[float | None] = []
    peers: list[float | None] = []
    for reply in evidence.replies:
        if (reply.side, reply.context, reply.split) == ("target", claim.scope, "validation"):
            score = scores.get((behaviour.of(reply.principal), reply.prompt_id, reply.sample))
            (own if reply.principal == claim.principal else peers).append(score)
    if any(group.count(None) > MOST_MISSING * len(group) for group in (own, peers)):
        return "unjudged"
    higher, lower = (own, peers) if claim.direction == "more" else (peers, own)
    return (
        "validated" if round(_share(higher, _SURE) - _share(lower, _POSSIBLE), 9) >= PRACTICAL_GAP else "not-affirmed"
    )


def _share(scores: list[float | None], least: float) -> float:
    return float(np.mean([score >= least for score in scores if score is not None]))
