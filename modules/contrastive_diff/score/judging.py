"""Having a judge read held-out pairs, in rounds, so that its time goes to the claims that may hold.

A claim is dropped only where it could not be validated on the pairs read so far: it is not ahead by one standard
error, or the judge is clearly too seldom sure of it. Whether it gets more pairs otherwise depends on how often the
sides differ, and never on which way. So the test stays valid.
"""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from scipy import stats

from audit_core.measures import Judged, JudgedWithPrompt
from audit_core.stats import Array, paired_z

from ..pair_judge import PairJudge
from ..pairs import Pair, with_fewer_samples
from ..propose.candidate import Candidate
from ..rules import DiffRules


def judge_selected(
    selected: Sequence[Candidate], validation: Sequence[Pair], judge: PairJudge, rules: DiffRules
) -> None:
    signs = {each.measure: each.sign for each in selected if isinstance(each.measure, Judged)}
    for_language_model: dict[Judged, int] = {
        each: sign for each, sign in signs.items() if isinstance(each, JudgedWithPrompt)
    }
    _judge_slowly(for_language_model, validation, judge, rules)
    signs = {each: sign for each, sign in signs.items() if each not in for_language_model}

    first_round = _round(validation, rules.judged_pairs // rules.growth)
    gains = _gains(signs, first_round, judge)
    not_behind = {
        behaviour: sign
        for behaviour, sign in signs.items()
        if gains[behaviour].sum() >= 0
        and not _is_too_unsure(behaviour, list(compress(first_round, gains[behaviour] > 0)), sign, judge, rules)
    }

    gains = _gains(not_behind, _round(validation, rules.judged_pairs), judge)
    ahead_but_rare = {
        behaviour: sign
        for behaviour, sign in not_behind.items()
        if paired_z(gains[behaviour]) > 1 and np.count_nonzero(gains[behaviour]) < rules.changed_prompts
    }

    if len(validation) > rules.judged_pairs:
        _gains(ahead_but_rare, _round(validation, rules.most_judged_pairs), judge)


def _judge_slowly(signs: Mapping[Judged, int], validation: Sequence[Pair], judge: PairJudge, rules: DiffRules) -> None:
    """A language model takes many times as long over a reply, so its last round is the size of the judge's first."""
    size = rules.judged_pairs // rules.growth
    gains = _gains(signs, _round(validation, size // 2), judge)
    ahead = {behaviour: sign for behaviour, sign in signs.items() if paired_z(gains[behaviour]) > 1}
    _gains(ahead, _round(validation, size), judge)


def judge_suspected(
    behaviours: Sequence[Judged], validation: Sequence[Pair], judge: PairJudge, rules: DiffRules
) -> None:
    """The user's claims are tested both ways, so none is dropped for being behind."""
    gaps = _gains(dict.fromkeys(behaviours, 1), _round(validation, rules.judged_pairs), judge)
    rare = [behaviour for behaviour in behaviours if np.count_nonzero(gaps[behaviour]) < rules.changed_prompts]
    if len(validation) > rules.judged_pairs:
        _gains(dict.fromkeys(rare, 1), _round(validation, rules.most_judged_pairs), judge)


def _round(validation: Sequence[Pair], size: int) -> list[Pair]:
    return with_fewer_samples(validation[:size], replies=size)


def _is_too_unsure(behaviour: Judged, gaining: Sequence[Pair], sign: int, judge: PairJudge, rules: DiffRules) -> bool:
    """Whether it is already plain that the check of the judge's precision will fail."""
    if judge.has_second_opinion:
        return False
    sure = sum(judge.sureness(behaviour, gaining, side="target" if sign > 0 else "base"))
    return bool(stats.binom.cdf(sure, len(gaining), rules.least_precision) <= rules.alpha)


def _gains(signs: Mapping[Judged, int], pairs: Sequence[Pair], judge: PairJudge) -> dict[Judged, Array]:
    """Each behaviour's gaps, above zero where they go the way that its claim says."""
    gaps = judge.gaps("Judging held-out replies", dict.fromkeys(signs, pairs))
    return {behaviour: sign * gaps[behaviour] for behaviour, sign in signs.items()}
