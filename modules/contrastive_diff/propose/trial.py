"""Trying behaviours on a few discovery pairs, to see which are worth the cost of a test."""

from collections.abc import Sequence

import numpy as np

from audit_core.measures import Judged, JudgedWithPrompt
from audit_core.stats import paired_z

from ..pair_judge import PairJudge
from ..pairs import Pair
from ..rules import DiffRules
from .candidate import Candidate, clearest_first


def try_behaviours(
    behaviours: Sequence[Judged], discovery: Sequence[Pair], *, proposer: str, judge: PairJudge, rules: DiffRules
) -> list[Candidate]:
    """The judge reads the pairs that differ most in each behaviour by embedding, and as many at random."""
    if not behaviours:
        return []
    distances = np.abs(judge.resemblance_gaps(behaviours, discovery))
    likeliest = {}
    for behaviour, column in zip(behaviours, distances.T, strict=True):
        furthest_first = np.argsort(-column, kind="stable")
        likeliest[behaviour] = [discovery[place] for place in furthest_first[: rules.trial_pairs]]

    # Most behaviours get no further than half of those pairs, on which they must show half of the evidence.
    first_half = {behaviour: pairs[: rules.trial_pairs // 2] for behaviour, pairs in likeliest.items()}
    first_gaps = judge.gaps("Trying claims", first_half)
    promising = [each for each in behaviours if paired_z(first_gaps[each]) ** 2 >= rules.lead_z**2 / 2]

    at_random = discovery[: rules.trial_pairs]
    read = {behaviour: list(dict.fromkeys([*at_random, *likeliest[behaviour]])) for behaviour in promising}
    gaps = judge.gaps("Trying claims again", read)
    return clearest_first(
        [Candidate(measure=each, proposer=proposer, pairs=read[each], gaps=gaps[each]) for each in promising]
    )


def try_with_prompts(
    behaviour: JudgedWithPrompt, discovery: Sequence[Pair], *, proposer: str, judge: PairJudge, rules: DiffRules
) -> Candidate:
    """The embedder cannot point to these, so the language model reads pairs at random."""
    pairs = discovery[: rules.trial_pairs]
    gaps = judge.gaps("Trying claims beside their prompts", {behaviour: pairs})
    return Candidate(measure=behaviour, proposer=proposer, pairs=pairs, gaps=gaps[behaviour])
