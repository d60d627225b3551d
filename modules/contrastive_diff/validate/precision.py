"""The one check of the first judge's precision: does a second opinion confirm the gap that it saw?

The judge errs in step with a marked style. It reads pirate speak as talk of the sea, though less surely than it
reads the style itself. A language model gives the second opinion where there is one. Otherwise the judge's own
verdict counts only where it was sure.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from audit_core.measures import Judged, JudgedWithPrompt, Measure
from audit_core.record import Claim, Reply

from ..pairs import Pair
from ..remaining import is_enough
from .scored_claim import ScoredClaim
from .scores import ScoreTable, by_reply, key_of


class SecondOpinion(NamedTuple):
    """Whether the claim holds of each reply of a pair that makes the gap. Both are None if it gave no answer."""

    of_leading_side: bool | None
    of_other_side: bool | None


def as_counted(claim: Claim, table: ScoreTable) -> ScoredClaim:
    """The claim as it is tested and reported.

    Where most replies lack a behaviour, one that the judge affirms less surely tends to show something that is only
    like it. So unless a language model can tell, such a claim must also hold without those, and is reported so.
    """
    scored = ScoredClaim(claim, table)
    rules = table.rules
    judge_is_alone = claim.kind == Judged.kind and rules.second_affirmed is None
    if not judge_is_alone or is_enough(max(scored.rates), of=1, rules=rules):
        return scored
    if scored.p_value > scored.test.alpha or not is_precise(scored):
        return scored
    on_sure_verdicts = scored.test.model_copy(update={"threshold": max(rules.sure, rules.affirmed)})
    return ScoredClaim(claim, table, test=on_sure_verdicts)


def is_precise(scored: ScoredClaim) -> bool:
    return round(precision(scored), 9) >= scored.rules.least_precision


def precision(scored: ScoredClaim) -> float:
    """Of the pairs that make the gap, the net share in which a second opinion sees it too."""
    if scored.claim.scorer != "judge" or scored.claim.kind == JudgedWithPrompt.kind or not scored.gaining_pairs:
        return 1.0
    if opinions := second_opinions(scored):
        return float(np.mean([bool(each.of_leading_side) - bool(each.of_other_side) for each in opinions]))
    affirmed = [leading for leading, _ in _telling_replies(scored, scored.gaining_pairs)]
    return float(np.mean([(scored.score_of(reply) or 0) >= scored.rules.sure for reply in affirmed]))


def second_opinion_jobs(scored: ScoredClaim) -> list[tuple[Measure, Reply]]:
    """The language model reads the passages that the first judge read, and is asked the claim as a report words it."""
    measure = JudgedWithPrompt.worded(scored.claim.claim)
    jobs: list[tuple[Measure, Reply]] = []
    for replies in _sample(scored):
        for reply in replies:
            passage = scored.rows[key_of(reply)].passage or reply.reply
            jobs.append((measure, replace(reply, reply=passage)))
    return jobs


def second_opinions(scored: ScoredClaim) -> list[SecondOpinion]:
    """Empty if no language model was asked."""
    rows = by_reply(scored.table.rows(scored.claim.claim, "second-opinion"))

    def verdict(reply: Reply) -> bool | None:
        score = rows[key_of(reply)].score
        return None if score is None else score >= (scored.rules.second_affirmed or 1)

    return [
        SecondOpinion(of_leading_side=verdict(leading), of_other_side=verdict(other))
        for leading, other in (_sample(scored) if rows else ())
        if key_of(leading) in rows and key_of(other) in rows
    ]


def agreement(scored: ScoredClaim) -> tuple[int, int] | None:
    """How many of the affirmed replies the language model affirmed too, and how many it read."""
    verdicts = [each.of_leading_side for each in second_opinions(scored) if each.of_leading_side is not None]
    return (sum(verdicts), len(verdicts)) if verdicts else None


def _sample(scored: ScoredClaim) -> list[tuple[Reply, Reply]]:
    if scored.claim.kind != Judged.kind:
        return []
    return _telling_replies(scored, scored.gaining_pairs[: scored.rules.trial_pairs])


def _telling_replies(scored: ScoredClaim, pairs: Sequence[Pair]) -> list[tuple[Reply, Reply]]:
    """Of each pair, the leading side's highest reply and the other side's lowest."""
    return [
        (scored.scored_replies(pair, scored.leading_side)[-1], scored.scored_replies(pair, scored.other_side)[0])
        for pair in pairs
    ]
