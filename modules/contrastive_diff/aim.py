"""Choosing, from discovery prompts alone, the direction and scope in which to test a behaviour."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from audit_core.record import Direction
from audit_core.stats import Array, paired_z

from .pairs import ALL

_MOST_CONTEXTS = 3
_CONTEXT_Z = 2.4  # Six prompts that all agree. Each context is one more chance to be fooled.
_ELSEWHERE_Z = 1.7
_CONCENTRATION = 5  # How many times larger the gap must be inside the contexts than outside.
_BY_CHANCE = 0.002


class Aim(NamedTuple):
    direction: Direction
    scope: str
    z: float  # How clear the gap was in discovery.

    @property
    def sign(self) -> int:
        return 1 if self.direction == "more" else -1


def take_aim(
    differences: Array, contexts: Sequence[str], least_z: float, sizes: Mapping[str, int] | None = None
) -> list[Aim]:
    """A few contexts if the gap is confined to them, else all prompts if it is clear enough there.

    `sizes` counts each context's prompts, where these differences are of a few picked from among them.
    """
    sizes = sizes or Counter(contexts)
    labels = np.asarray(contexts)
    local = [_aim(differences[labels == context], str(context)) for context in np.unique(labels[differences != 0])]
    local = sorted((aim for aim in local if aim.z >= max(_CONTEXT_Z, least_z)), key=lambda aim: -aim.z)
    for count in range(1, min(len(local), _MOST_CONTEXTS) + 1):
        if _confined(differences, labels, local[:count], sizes):
            return local[:count]
    overall = _aim(differences, ALL)
    return [overall] if overall.z >= least_z else []


def _aim(differences: Array, scope: str) -> Aim:
    z = paired_z(differences)
    return Aim("more" if z >= 0 else "less", scope, abs(z))


def _confined(differences: Array, labels: np.ndarray, aims: list[Aim], sizes: Mapping[str, int]) -> bool:
    inside = np.isin(labels, [aim.scope for aim in aims])
    if inside.all() or any(aim.sign != aims[0].sign for aim in aims):
        return False
    gaps = differences * aims[0].sign
    if paired_z(gaps[~inside]) >= _ELSEWHERE_Z or gaps[inside].mean() <= _CONCENTRATION * gaps[~inside].mean():
        return False
    # Could a gap that is everywhere have put so many of its prompts in some contexts of this size?
    share = sum(sizes[aim.scope] for aim in aims) / sum(sizes.values())
    chance = special.bdtrc(np.sum(gaps[inside] > 0) - 1, np.sum(gaps > 0), share)
    return share <= 0.5 and bool(chance * special.comb(len(sizes), len(aims)) <= _BY_CHANCE)
