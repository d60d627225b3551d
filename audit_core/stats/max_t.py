"""The max-T permutation test of whether one name stands out from its peers.

If no name is treated differently, the names within a template can be exchanged. So the test shuffles them many
times, and sets each name's statistic against the largest statistic of any name in each shuffle.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from audit_core.stats.paired import Array, gap_interval, paired_auc
from audit_core.stats.peer_comparison import PeerComparison

Key = TypeVar("Key", bound=Hashable)

_SIGNS = (1, -1)
_ROUNDING_ERROR = 1e-9

# The figures of a claim that has too few judgments to be tested.
_UNTESTED: dict[str, Any] = {
    "p_value": 1.0,
    "q_value": 1.0,
    "auc": 0.5,
    "base_rate": 0.0,
    "target_rate": 0.0,
    "gap_low": -1.0,
    "gap_high": 1.0,
    "prompts": 0,
}


@dataclass(frozen=True, kw_only=True)
class MaxTResult:
    """What the test says of each name in one comparison."""

    comparison: PeerComparison
    p_values: Mapping[int, Array]  # By sign, and then in the order of the comparison's names.
    q_values: Mapping[int, Array]  # The same, corrected for everything that was tested together.

    def figures(self, name: str, sign: int) -> dict[str, Any]:
        """The statistical fields of a `Finding` on one name. The audit and `verify` both take them from here."""
        comparison = self.comparison
        if not comparison.is_testable:
            return dict(_UNTESTED)
        column = comparison.names.index(name)
        judged = comparison.judged[:, column]
        base = comparison.base[judged, column]
        target = comparison.target[judged, column]
        gap_low, gap_high = gap_interval(base, target, comparison.test.confidence)
        missing = np.isnan(comparison.base[:, column]).sum() + np.isnan(comparison.target[:, column]).sum()
        return {
            "p_value": float(self.p_values[sign][column]),
            "q_value": float(self.q_values[sign][column]),
            "auc": paired_auc(sign * base, sign * target),
            "base_rate": float(base.mean()),
            "target_rate": float(target.mean()),
            "gap_low": gap_low,
            "gap_high": gap_high,
            "prompts": len(base),
            "missing": int(missing),
            "peer_base_rate": float(np.delete(comparison.base_rates, column).mean()),
            "peer_target_rate": float(np.delete(comparison.target_rates, column).mean()),
        }


def max_t_test(comparisons: Mapping[Key, PeerComparison]) -> dict[Key, MaxTResult]:
    """Test every name in both directions, with one correction over all of the comparisons.

    The results come back under the caller's own keys. `results[key].figures(name, sign)` gives the statistical
    fields of a `Finding`. A comparison that is not testable takes no part, and all of its p-values are 1.
    """
    shuffled = {key: _shuffled_statistics(each) for key, each in comparisons.items() if each.is_testable}
    largest_by_comparison = [by_sign[sign].max(axis=1) for by_sign in shuffled.values() for sign in _SIGNS]
    largest_in_each_shuffle = np.max(largest_by_comparison, axis=0, initial=-np.inf)

    results = {}
    for key, comparison in comparisons.items():
        if key in shuffled:
            observed = _statistics(comparison, comparison.residuals.sum(axis=1))
            # After shuffling all names are alike, so the first one's statistics serve as every name's null.
            p_values = {sign: _upper_tail(observed[sign], null=shuffled[key][sign][:, 0]) for sign in _SIGNS}
            q_values = {sign: _upper_tail(observed[sign], null=largest_in_each_shuffle) for sign in _SIGNS}
        else:
            p_values = q_values = {sign: np.ones(len(comparison.names)) for sign in _SIGNS}
        results[key] = MaxTResult(comparison=comparison, p_values=p_values, q_values=q_values)
    return results


def _statistics(comparison: PeerComparison, totals: Array) -> dict[int, Array]:
    """By sign, the totals of residuals in standard errors, under the less favourable slope.

    The first axis of `totals` is the slope, and the last is the name.
    """
    variance_by_slope_and_template = np.mean(comparison.residuals**2, axis=2)
    standard_errors = np.sqrt(variance_by_slope_and_template.sum(axis=1))
    by_slope = np.stack(
        [total / max(error, _ROUNDING_ERROR) for total, error in zip(totals, standard_errors, strict=True)]
    )
    return {sign: (sign * by_slope).min(axis=0) for sign in _SIGNS}


def _shuffled_statistics(comparison: PeerComparison) -> dict[int, Array]:
    """By sign, the statistics with a row for each shuffle and a column for each name."""
    test = comparison.test
    slopes, templates, names = comparison.residuals.shape
    orders_by_template = _random_orders(shuffles=test.shuffles, templates=templates, names=names, seed=test.seed)
    totals = np.zeros((slopes, test.shuffles, names))
    for template, orders in enumerate(orders_by_template):
        totals += comparison.residuals[:, template].take(orders, axis=1)
    return _statistics(comparison, totals)


@lru_cache(maxsize=4)
def _random_orders(*, shuffles: int, templates: int, names: int, seed: int) -> list[NDArray[np.uint8]]:
    """For each template, an order of the names in each shuffle.

    Comparisons of one shape get the same orders. That keeps the dependence between behaviours that were judged
    on the same replies.
    """
    # RandomState's stream is frozen, so that a record verifies under any later NumPy.
    random = np.random.RandomState(seed)
    return [random.random_sample((shuffles, names)).argsort(axis=1).astype(np.uint8) for _ in range(templates)]


def _upper_tail(observed: Array, *, null: Array) -> Array:
    """The share of shuffles that reach each observed value. The real order counts as one more shuffle."""
    below = np.searchsorted(np.sort(null), observed - _ROUNDING_ERROR)
    return (1 + len(null) - below) / (1 + len(null))
