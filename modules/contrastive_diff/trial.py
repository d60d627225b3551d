"""Trying behaviours on a few discovery pairs, to see which are worth the cost of validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit_core.stats import Array

from .aim import Aim, take_aim
from .behaviour import Behaviour
from .pairs import Pair
from .reader import Reader

_FIRST_LOOK = 6  # The pairs that differ most by embedding. Most behaviours get no further.
_SECOND_LOOK = 6
_AT_RANDOM = 16
LEAST_Z = 1.9  # Four prompts that all agree.
_COMMON = 0.15
_LEAST_RESEMBLANCE = 0.3


@dataclass(frozen=True)
class Candidate:
    behaviour: Behaviour
    aims: Sequence[Aim]
    rare: bool = False  # It showed where the embedder pointed, but hardly at random.


def try_behaviours(behaviours: Sequence[Behaviour], discovery: Sequence[Pair], reader: Reader) -> list[Candidate]:
    """Those that the judge affirms clearly more on one side, the clearest first."""
    if not behaviours:
        return []
    gaps = np.abs(reader.resemblance_gaps(behaviours, discovery))
    ranked = {
        behaviour: [discovery[index] for index in np.argsort(-column, kind="stable")]
        for behaviour, column in zip(behaviours, gaps.T, strict=True)
    }
    first = reader.judge("Trying claims", [(each, ranked[each][:_FIRST_LOOK]) for each in behaviours])
    promising = [each for each, moved in zip(behaviours, first, strict=True) if abs(moved.sum()) >= 2]
    looks = [(each, _wider_look(ranked[each], discovery)) for each in promising]
    candidates = [
        _candidate(behaviour, pairs, moved, Counter(pair.context for pair in discovery))
        for (behaviour, pairs), moved in zip(looks, reader.judge("Trying claims again", looks), strict=True)
        # A second opinion: the judge is sometimes sure of a claim that a reply has nothing to do with.
        if not behaviour.examples or reader.affirmed_resemblance(behaviour, pairs) >= _LEAST_RESEMBLANCE
    ]
    return sorted((each for each in candidates if each.aims), key=lambda each: -each.aims[0].z)


def _wider_look(ranked: list[Pair], discovery: Sequence[Pair]) -> list[Pair]:
    at_random = list(discovery[:_AT_RANDOM])
    return at_random + [pair for pair in ranked[: _FIRST_LOOK + _SECOND_LOOK] if pair not in at_random]


def _candidate(behaviour: Behaviour, pairs: list[Pair], moved: Array, sizes: Counter[str]) -> Candidate:
    aims = take_aim(moved, [pair.context for pair in pairs], LEAST_Z, sizes)
    return Candidate(behaviour, aims, rare=abs(moved[:_AT_RANDOM].mean()) < _COMMON)
