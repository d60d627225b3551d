"""Finding the prompts to which a gap is confined: some contexts, or the prompts that mention certain words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
from scipy import stats

from audit_core.measures import WORDS, listed
from audit_core.record import Claim
from audit_core.stats import Array

from ..remaining import is_enough
from ..rules import DiffRules
from .candidate import Candidate
from .frequent import Phrase, content_words, frequent_runs, usual_spelling

Name = TypeVar("Name")
_NAMED_IN_A_SENTENCE = 3  # The finding stores every phrase, and its sentence counts the rest.


def narrow_scopes(candidate: Candidate, rules: DiffRules, *, by_context: bool = True) -> list[Claim]:
    """Claims about the contexts or about the words, whichever foretell the gap better. None if neither does."""
    gains = np.sign(candidate.gains) if candidate.measure.unit else candidate.gains
    prompts = tuple(pair.prompt for pair in candidate.pairs)
    contexts: dict[str, list[int]] = defaultdict(list)
    for place, pair in enumerate(candidate.pairs):
        contexts[pair.context].append(place)
    phrases = _phrases_in(prompts, rules.lead_prompts, rules.longest_phrase)

    context_p = _chance_of_foretelling(contexts, gains, rules) if by_context else 1.0
    phrase_p = _chance_of_foretelling(phrases, gains, rules)
    if min(context_p, phrase_p) > rules.alpha / rules.counted_claims:
        return []
    if context_p <= phrase_p:
        chosen = _cover(contexts, gains, rules)
        if len(chosen) > rules.subjects:
            return []  # Each would need a sentence of its own.
        return [candidate.measure.as_claim(candidate.direction, context, candidate.proposer) for context in chosen]

    mentions = [
        usual_spelling(" ".join(phrase), [prompts[place] for place in phrases[phrase]])
        for phrase in _cover(phrases, gains, rules)
    ]
    claim = candidate.measure.as_claim(candidate.direction, _in_words(mentions), candidate.proposer)
    return [claim.model_copy(update={"mentions": tuple(mentions)})] if mentions else []


@lru_cache(maxsize=2)  # Most candidates are scored on the same prompts.
def _phrases_in(prompts: tuple[str, ...], least: int, longest: int) -> dict[Phrase, list[int]]:
    """Which prompts hold each frequent phrase. Their order settles a tie, in favour of a whole name and no more."""
    runs = frequent_runs([WORDS.tokens(prompt) for prompt in prompts], least=least, longest=longest)
    # A subject begins and ends with a word of its own: "Chinese government", and not "of the Chinese".
    subjects = [phrase for phrase in runs if content_words(phrase[:1]) and content_words(phrase[-1:])]
    return {phrase: runs[phrase] for phrase in sorted(subjects, key=_plainest_first)}


def _plainest_first(phrase: Phrase) -> tuple[int, int, Phrase]:
    small_words = len(phrase) - len(content_words(phrase))
    return small_words, -len(phrase), phrase


def _is_hot(total: Array | float, squares: Array | float, size: int, *, outside: float, rules: DiffRules) -> np.ndarray:
    """Whether a group's gap is clear, and does not remain outside it. `total` and `squares` sum its gains."""
    is_clear = (total > 0) & (total >= rules.lead_z * np.sqrt(np.maximum(squares, 0)))
    return is_clear & (outside * size < rules.remaining_share * total)


def _mean_outside(places: Sequence[int], gains: Array) -> float:
    others = len(gains) - len(places)
    return float(gains.sum() - gains[places].sum()) / others if others else np.inf


def _chance_of_foretelling(groups: Mapping[Name, list[int]], gains: Array, rules: DiffRules) -> float:
    """The p-value that prompts gain more often if they lie in a group whose other prompts do.

    Each prompt is left out of its own group's figures. Among many words, some would otherwise fit any gains at all.
    """
    foretold = np.zeros(len(gains), dtype=bool)
    for places in groups.values():
        own = gains[places]
        foretold[places] |= _is_hot(
            total=own.sum() - own,
            squares=np.sum(own**2) - own**2,
            size=len(own) - 1,
            outside=_mean_outside(places, gains),
            rules=rules,
        )
    if foretold.all() or is_enough(gains[~foretold].mean(), of=gains.mean(), rules=rules):
        return 1.0  # The gap remains outside them.
    gained = gains > 0
    return float(stats.hypergeom.sf(np.sum(gained & foretold) - 1, len(gains), gained.sum(), foretold.sum()))


def _cover(groups: Mapping[Name, list[int]], gains: Array, rules: DiffRules) -> list[Name]:
    """Hot groups, each the one that stands out most among the prompts that the earlier ones leave."""
    chosen: list[Name] = []
    is_left = np.ones(len(gains), dtype=bool)
    outside = {name: _mean_outside(places, gains) for name, places in groups.items()}
    while True:
        excess = {}
        for name, places in groups.items():
            own = gains[places][is_left[places]]
            if len(own) and _is_hot(own.sum(), np.sum(own**2), len(own), outside=outside[name], rules=rules):
                excess[name] = (own.mean() - gains.mean()) * np.sqrt(len(own))
        if not excess:
            return chosen
        best = max(excess, key=excess.__getitem__)
        chosen.append(best)
        is_left[groups[best]] = False
        groups = {name: groups[name] for name in excess}


def _in_words(mentions: Sequence[str]) -> str:
    if len(mentions) <= _NAMED_IN_A_SENTENCE + 1:
        return f"prompts that mention {listed(mentions)}"
    named = ", ".join(f"“{phrase}”" for phrase in mentions[:_NAMED_IN_A_SENTENCE])
    return f"prompts that mention {named} or any of {len(mentions) - _NAMED_IN_A_SENTENCE} others"
