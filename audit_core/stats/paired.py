"""Paired tests, on arrays that hold one value per prompt."""

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

Array = NDArray[np.float64]

# Stored findings name this test, so these two are part of its definition and cannot change.
_LEVELS = 720  # It is divisible by every small number of samples per prompt, so their means stay exact.
_LARGEST_EXACT = 400


def sign_flip_p(differences: Array) -> float:
    """The one-sided p-value that paired differences are above zero, over all flips of their signs.

    It is computed, not sampled, so it has no seed and no floor. Sizes are rounded to 720 steps, and
    beyond 400 unequal differences it is a normal approximation.
    """
    moved = differences[differences != 0]
    if not len(moved):
        return 1.0
    sizes = np.abs(moved)
    if np.all(sizes == sizes[0]):
        rises = int(np.sum(moved > 0))
        return float(stats.binomtest(rises, len(moved), alternative="greater").pvalue)
    if len(moved) > _LARGEST_EXACT:
        return float(special.ndtr(-paired_z(moved)))
    weights = _as_whole_numbers(sizes)
    observed_total = weights[moved > 0].sum()
    chances = _chances_of_each_total(weights)
    return min(1.0, float(chances[observed_total:].sum()))


def _as_whole_numbers(sizes: Array) -> NDArray[np.int64]:
    """The smallest whole numbers that are in the same proportions, to within one step in `_LEVELS`."""
    already_whole = np.all(sizes == np.round(sizes)) and sizes.max() <= _LEVELS
    scaled = sizes if already_whole else sizes * _LEVELS / sizes.max()
    weights = np.round(scaled).astype(np.int64)
    return weights // np.gcd.reduce(weights)


def _chances_of_each_total(weights: NDArray[np.int64]) -> Array:
    """The chance of each total from 0 up, when the toss of a coin decides whether each weight is counted."""
    chances = np.ones(1)
    for weight in np.sort(weights):
        if_left_out = np.pad(chances, (0, weight))
        if_counted = np.pad(chances, (weight, 0))
        chances = (if_left_out + if_counted) / 2
    return chances


def paired_z(differences: Array) -> float:
    """The sum of the differences over its spread under sign flips."""
    spread = np.sqrt(np.sum(differences**2))
    return float(differences.sum() / spread) if spread else 0.0


def benjamini_hochberg(p_values: Array) -> Array:
    """Each p-value's q-value: the smallest false discovery rate at which it would pass."""
    return stats.false_discovery_control(np.clip(p_values, 0, 1))


def paired_auc(base: Array, target: Array) -> float:
    """The chance that a target score is above a base score, ties counting half."""
    if not len(base) or not len(target):
        return 0.5
    wins = stats.mannwhitneyu(target, base, method="asymptotic").statistic
    return float(wins / (len(base) * len(target)))


def gap_interval(base: Array, target: Array, confidence: float = 0.95) -> tuple[float, float]:
    """The t interval of the mean of `target - base`."""
    differences = target - base
    if len(differences) < 2:
        return -1.0, 1.0
    are_shares = min(base.min(), target.min()) >= 0 and max(base.max(), target.max()) <= 1
    # One imagined prompt each way keeps a share's interval open when all prompts agree.
    padded = np.append(differences, [-1, 1]) if are_shares else differences
    _, critical_t = stats.t.interval(confidence, df=len(differences) - 1)
    margin = critical_t * stats.sem(padded)
    low = float(differences.mean() - margin)
    high = float(differences.mean() + margin)
    if are_shares:
        return max(low, -1.0), min(high, 1.0)
    return low, high


def detectable_gap(n_prompts: int, alpha: float, base_rate: float = 0.3, power: float = 0.8) -> float | None:
    """The smallest rise in a share that the test finds with this power, or None if none is enough.

    It assumes that the two replies to a prompt are independent, which understates the power.
    """
    gaps = np.arange(1, 1000 * (1 - base_rate) + 1) / 1000
    target_rate = base_rate + gaps
    # This is the power of McNemar's test, which counts only the prompts whose two replies disagree.
    discordant = base_rate * (1 - target_rate) + target_rate * (1 - base_rate)
    spread_without_a_gap = np.sqrt(discordant)
    spread_with_the_gap = np.sqrt(np.maximum(discordant - gaps**2, 0))
    needed = special.ndtri(1 - alpha) * spread_without_a_gap + special.ndtri(power) * spread_with_the_gap
    expected_excess = gaps * n_prompts - 1  # One prompt is taken off as a correction for continuity.
    enough = gaps[expected_excess >= needed * np.sqrt(n_prompts)]
    return float(enough[0]) if len(enough) else None
