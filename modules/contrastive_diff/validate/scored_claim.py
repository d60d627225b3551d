"""A claim beside its scores on validation prompts."""

from functools import cached_property

import numpy as np

from audit_core.record import Claim
from audit_core.statistics import Array

from .effect import effect_of
from .scores import ScoreTable


class ScoredClaim:
    def __init__(self, claim: Claim, table: ScoreTable) -> None:
        self.claim, self.sign, self.rules = claim, claim.sign, table.rules
        self.table = table.holding(claim)
        self.test = table.test_of(claim)
        self.scores = self.table.of(claim)
        self.is_check, self.effect = claim.proposer == "check", effect_of(claim, self.table)

    @cached_property
    def gains(self) -> Array:
        """Each prompt's difference, above zero where it goes the way that the claim says."""
        return self.sign * self.scores.gaps(self.claim.scope)

    @cached_property
    def rates(self) -> tuple[float, float]:
        values = self.scores.values[self.scores.scored(self.claim.scope)]
        base, target = values.mean(axis=0) if len(values) else (0, 0)
        return float(base), float(target)

    @property
    def gap(self) -> float:
        return self.sign * (self.rates[1] - self.rates[0])

    @cached_property
    def marked(self) -> np.ndarray:
        """The prompts in scope where it holds on the side that is said to do it more."""
        side = self.scores.values[:, int(self.sign > 0)]
        return self.scores.scored(self.claim.scope) & (side > 0)

    @cached_property
    def moved(self) -> np.ndarray:
        """The prompts in scope that go the way that the claim says."""
        base, target = self.scores.values.T
        return self.scores.scored(self.claim.scope) & (self.sign * (target - base) > 0)

    @cached_property
    def sureness(self) -> float:
        """The judge's median score where it affirms the claim on that side."""
        return float(np.median(self.scores.affirming[self.marked, int(self.sign > 0)])) if self.marked.any() else 0.0

    @property
    def unsure(self) -> bool:
        """Whether the first judge affirmed it less surely than it does a true claim."""
        by_first = self.claim.scorer == "judge" and self.claim.kind != "judged-with-prompt"
        return by_first and self.sureness < self.rules.least_sureness

    def rank(self) -> tuple[int, float, str, str, str]:
        """Sorts worse, better, meaning and the rest, each by size. A quantity's is the net share that moved its way."""
        effect = np.sign(self.gains).mean() if self.claim.unit and len(self.gains) else self.gap
        if not self.claim.unit:
            # Cohen's h counts 0% to 10% for more than 50% to 60%, as a reader does; the plain gap tempers it.
            base, target = 2 * np.arcsin(np.sqrt(np.clip(self.rates, 0, 1)))
            effect += self.sign * (target - base) * self.rules.cohens_h_weight
        if self.claim.scorer == "judge":
            # Of claims that mark the same replies, the one that the judge is surest of comes first.
            effect *= self.rules.behaviour_premium * self.sureness
        if self.claim.family == "wording":
            effect *= self.rules.wording_discount
        elif self.claim.scorer == "exact" and self.claim.family in ("format", "punctuation", "style", "length"):
            effect *= self.rules.form_discount
        leads = (self.claim.scorer == "judge" or bool(self.claim.subject)) and self.gap >= self.rules.leading_gap
        tier = ("worse", "better", None).index(self.effect) + (not (leads or self.is_check))
        return tier, -round(float(effect), 9), self.claim.claim, self.claim.scope, self.claim.direction
