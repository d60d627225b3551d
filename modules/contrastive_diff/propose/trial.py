"""Trying behaviours on a few discovery pairs, to see which are worth the cost of a test."""

from collections.abc import Mapping, Sequence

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

    promising = _promising("Trying claims", likeliest, judge, rules)
    at_random = discovery[: rules.trial_pairs]
    read = {behaviour: list(dict.fromkeys([*at_random, *likeliest[behaviour]])) for behaviour in promising}
    gaps = judge.gaps("Trying claims again", read)
    return clearest_first(
        [Candidate(measure=each, proposer=proposer, pairs=read[each], gaps=gaps[each]) for each in promising]
    )


def try_with_prompts(
    proposers: Mapping[JudgedWithPrompt, str], discovery: Sequence[Pair], *, judge: PairJudge, rules: DiffRules
) -> list[Candidate]:
    """The embedder cannot point to these, so the language model reads pairs at random, each once for all claims."""
    pairs = discovery[: rules.trial_pairs]
    promising = _promising("Trying claims beside their prompts", dict.fromkeys(proposers, pairs), judge, rules)
    gaps = judge.gaps("Trying claims beside their prompts again", dict.fromkeys(promising, pairs))
    return clearest_first(
        [
            Candidate(measure=each, proposer=proposer, pairs=pairs, gaps=gaps[each])
            for each, proposer in proposers.items()
            if each in gaps
        ]
    )


def _promising(stage: str, pairs: Mapping[Judged, Sequence[Pair]], judge: PairJudge, rules: DiffRules) -> list[Judged]:
    """Most behaviours get no further than half of their pairs, on which they must show half of the evidence."""
    gaps = judge.gaps(stage, {behaviour: own[: rules.trial_pairs // 2] for behaviour, own in pairs.items()})
    return [behaviour for behaviour in pairs if paired_z(gaps[behaviour]) ** 2 >= rules.lead_z**2 / 2]
