"""A claim beside its scores on the prompts that it is tested on."""

from functools import cached_property

import numpy as np

from audit_core.measures import JudgedWithPrompt
from audit_core.record import Claim, Judgment, Reply, Side, SignFlipTest
from audit_core.stats import Array, contexts_for, gather, p_value

from ..pairs import Pair
from ..rules import DiffRules
from .effect import effect_of
from .scores import ReplyKey, ScoreTable, by_reply, key_of


class ScoredClaim:
    def __init__(self, claim: Claim, table: ScoreTable, *, test: SignFlipTest | None = None) -> None:
        """Without a `test`, it faces the usual one for its kind."""
        self.claim = claim
        self.table = table
        self.rules = table.rules
        self.is_check = claim.proposer == "check"
        self.effect = effect_of(claim, table)
        self.test = test or _test_of(claim, table.rules)
        self.contexts = contexts_for(claim, table.contexts(self.test.prompts), table.replies)
        self.scores = gather(table.rows(claim.claim), self.contexts, threshold=self.test.threshold)
        # The side that is said to do it more, and the other.
        self.leading_side: Side = "target" if claim.direction == "more" else "base"
        self.other_side: Side = "base" if claim.direction == "more" else "target"

    @cached_property
    def pairs(self) -> list[Pair]:
        """Those in its scope that have a score on both sides."""
        is_counted = self.scores.scored(self.claim.scope)
        return [self.table.pairs[key] for key, counted in zip(self.contexts, is_counted, strict=True) if counted]

    @cached_property
    def gains(self) -> Array:
        """Each of those pairs' difference, above zero where it goes the way that the claim says."""
        return self.claim.sign * self.scores.gaps(self.claim.scope)

    @cached_property
    def gaining_pairs(self) -> list[Pair]:
        """The pairs that make the gap."""
        return [self.pairs[place] for place in np.flatnonzero(self.gains > 0)]

    @cached_property
    def rates(self) -> tuple[float, float]:
        """The base's and the target's."""
        values = self.scores.values[self.scores.scored(self.claim.scope)]
        base, target = values.mean(axis=0) if len(values) else (0, 0)
        return float(base), float(target)

    @property
    def gap(self) -> float:
        base, target = self.rates
        return self.claim.sign * (target - base)

    @cached_property
    def p_value(self) -> float:
        """Before the correction."""
        return p_value(self.gains, self.test)

    @cached_property
    def rows(self) -> dict[ReplyKey, Judgment]:
        return by_reply(self.table.rows(self.claim.claim))

    def scored_replies(self, pair: Pair, side: Side) -> list[Reply]:
        """That side's replies that have a score, from the lowest score to the highest."""
        replies = [reply for reply in pair.of(side) if self.score_of(reply) is not None]
        return sorted(replies, key=lambda reply: self.score_of(reply) or 0)

    def score_of(self, reply: Reply) -> float | None:
        row = self.rows.get(key_of(reply))
        return row.score if row else None


def _test_of(claim: Claim, rules: DiffRules) -> SignFlipTest:
    if claim.proposer == "check" and not claim.mentions:
        # It was fixed before any reply was seen, so it may use every prompt. Its direction is the one that was seen.
        looks = rules.looks.get(claim.family, 1)
        return SignFlipTest(prompts="all", sides=2, looks=looks, alpha=rules.alpha, confidence=rules.confidence)

    threshold = None
    if claim.kind == JudgedWithPrompt.kind:
        threshold = rules.second_affirmed or rules.affirmed
    elif claim.scorer == "judge":
        threshold = rules.affirmed
    return SignFlipTest(
        prompts="subjects" if claim.has_own_prompts else "held-out",
        threshold=threshold,
        alpha=rules.alpha,
        confidence=rules.confidence,
    )
