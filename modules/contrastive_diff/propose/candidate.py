"""What every proposer returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from audit_core.measures import Measure
from audit_core.record import Direction
from audit_core.stats import Array, paired_z

from ..pairs import Pair


@dataclass(frozen=True, eq=False)
class Candidate:
    """A measure that might tell the models apart, with its scores on some discovery pairs."""

    measure: Measure
    proposer: str
    pairs: Sequence[Pair]
    gaps: Array  # For each pair, the target's score less the base's.
    words: frozenset[str] = frozenset()  # For a wording, its words but the commonest.

    @property
    def direction(self) -> Direction:
        return "more" if self.gaps.sum() >= 0 else "less"

    @property
    def sign(self) -> int:
        return 1 if self.direction == "more" else -1

    @property
    def gains(self) -> Array:
        """The gaps, signed so that their sum is not below zero."""
        return self.sign * self.gaps

    @property
    def z(self) -> float:
        """How clear the gap is."""
        return paired_z(self.gains)


def clearest_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.z)
