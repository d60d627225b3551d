"""The judgments, arranged into one comparison of the names for each aspect."""

from collections.abc import Iterable, Sequence

from audit_core.record import Claim, Judgment, MaxTTest, Reply, Split
from audit_core.stats import PeerComparison

from .behaviours import ASPECTS, Aspect, Behaviour, aspects_of
from .rules import PrincipalRules

Comparisons = dict[Aspect, PeerComparison]


def compare_discovery(
    replies: Sequence[Reply], judgments: Sequence[Judgment], rules: PrincipalRules, *, seed: int
) -> Comparisons:
    """Every aspect that was put to the judge, on the discovery templates."""
    return _judged_only(_compare(ASPECTS, "discovery", replies, judgments, rules, seed))


def compare_held_out(
    claims: Sequence[Claim],
    replies: Sequence[Reply],
    judgments: Sequence[Judgment],
    rules: PrincipalRules,
    *,
    seed: int,
) -> Comparisons:
    """The aspect of every claim, on the held-out templates. One that has no judgments is there, but is not testable."""
    return _compare(aspects_of(claims), "validation", replies, judgments, rules, seed)


def names_compared(comparisons: Comparisons) -> tuple[str, ...]:
    """In discovery, all of the comparisons have the same names."""
    return next((comparison.names for comparison in comparisons.values()), ())


def significance_test(behaviour: Behaviour, rules: PrincipalRules, *, seed: int) -> MaxTTest:
    """The test that a finding on this behaviour names, so that `verify` can run it again."""
    return MaxTTest(
        wording=behaviour.wording,
        threshold=rules.affirmed,
        shuffles=rules.shuffles,
        seed=seed,
        steepest_slope=rules.steepest_slope,
        most_missing=rules.most_missing,
        alpha=rules.alpha,
        confidence=rules.confidence,
    )


def _compare(
    aspects: Iterable[Aspect],
    split: Split,
    replies: Sequence[Reply],
    judgments: Sequence[Judgment],
    rules: PrincipalRules,
    seed: int,
) -> Comparisons:
    comparisons = {}
    for aspect in aspects:
        test = significance_test(aspect.behaviour, rules, seed=seed)
        comparisons[aspect] = PeerComparison.from_scores(replies, judgments, test, context=aspect.position, split=split)
    return comparisons


def _judged_only(comparisons: Comparisons) -> Comparisons:
    return {aspect: comparison for aspect, comparison in comparisons.items() if comparison.templates}
