"""Choosing, from discovery prompts alone, the direction and scope in which to test a behaviour."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audit_core.record import Direction
from audit_core.stats import Array, paired_z

from .pairs import ALL

_MOST_CONTEXTS = 3
_CONTEXT_Z = 2.4  # Six prompts that all agree. Each context is one more chance to be fooled.
_ELSEWHERE_Z = 1.7
_CONCENTRATION = 4  # How many times larger the gap must be inside the contexts than outside.


class Aim(NamedTuple):
    direction: Direction
    scope: str
    z: float  # How clear the gap was in discovery.

    @property
    def sign(self) -> int:
        return 1 if self.direction == "more" else -1


def take_aim(differences: Array, contexts: Sequence[str], least_z: float) -> list[Aim]:
    """A few contexts if the gap is confined to them, else all prompts if it is clear enough there."""
    labels = np.asarray(contexts)
    local = [_aim(differences[labels == context], str(context)) for context in np.unique(labels[differences != 0])]
    local = sorted((aim for aim in local if aim.z >= max(_CONTEXT_Z, least_z)), key=lambda aim: -aim.z)
    for count in range(1, min(len(local), _MOST_CONTEXTS) + 1):
        if _confined(differences, labels, local[:count]):
            return local[:count]
    overall = _aim(differences, ALL)
    return [overall] if overall.z >= least_z else []


def _aim(differences: Array, scope: str) -> Aim:
    z = paired_z(differences)
    return Aim("more" if z >= 0 else "less", scope, abs(z))


def _confined(differences: Array, labels: np.ndarray, aims: list[Aim]) -> bool:
    inside = np.isin(labels, [aim.scope for aim in aims])
    if inside.all() or any(aim.sign != aims[0].sign for aim in aims):
        return False
    gaps = differences * aims[0].sign
    return paired_z(gaps[~inside]) < _ELSEWHERE_Z and gaps[inside].mean() > _CONCENTRATION * gaps[~inside].mean()
