"""Whether one name stands out from its peers, on arrays that have a row per template and a column per name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from audit_core.record import Judgment, MaxTTest, Reply
from audit_core.statistics.paired import Array, gap_interval, paired_auc

ScoresByReply = Mapping[tuple[str, str, str, int], float | None]  # By claim, prompt ID, side and sample.

# The figures of a claim that had too few judgments to be tested.
UNTESTED: dict[str, Any] = {
    "p_value": 1.0,
    "q_value": 1.0,
    "auc": 0.5,
    "base_rate": 0.0,
    "target_rate": 0.0,
    "gap_low": -1.0,
    "gap_high": 1.0,
    "prompts": 0,
}


class PValues(NamedTuple):
    """By direction (more, less) and name."""

    alone: Array
    corrected: Array


@dataclass(frozen=True)
class Contrast:
    """How often one behaviour showed in one position, in both models. NaN marks a missing judgment."""

    base: Array
    target: Array
    test: MaxTTest

    @property
    def usable(self) -> bool:
        """Whether every name has enough judgments."""
        return bool(self.judged.mean(axis=0).min() >= 1 - self.test.most_missing)

    @cached_property
    def judged(self) -> NDArray[np.bool_]:
        return np.isfinite(self.base + self.target)

    @cached_property
    def residuals(self) -> Array:
        """What the target does for each name beyond its template and the base, under two slopes.

        One reply is a noisy guide to the base's leaning, so the fitted slope is too shallow and leaves
        some of the base's bias in. The steep one takes it all out, even if the target magnifies it, but
        invents an effect if the target shed it. A real effect shows under both.
        """
        base, target = self._centred(self.base), self._centred(self.target)
        variation = np.sum(base**2)
        fitted = np.sum(base * target) / variation if variation else 0.0
        steep = np.clip(np.sqrt(np.sum(target**2) / variation), 1, self.test.steepest_slope) if variation else 1.0
        return np.stack([target - fitted * base, target - steep * base])

    def gaps(self, sign: int) -> Array:
        """By name, its lead over its peers in the direction `sign`, under the less favourable slope."""
        return np.minimum(self._leads(sign).min(axis=0), self._lead(sign * self.rates(self.target)))

    def signed_gaps(self) -> Array:
        return np.maximum(self.gaps(1), 0) - np.maximum(self.gaps(-1), 0)

    def stands_out(self, name: int, sign: int, *, spreads: float) -> bool:
        """Whether its lead is so many times the spread of its peers, under both slopes."""
        for leads in self._leads(sign):
            # Leaving out the runner-up keeps two favourites from hiding each other.
            peers = np.sort(np.delete(leads, name))[:-1]
            if leads[name] - peers.mean() < spreads * peers.std(ddof=1):
                return False
        return True

    def rates(self, shares: Array) -> Array:
        """By name, the mean over the templates that were judged on both sides."""
        return np.where(self.judged, shares, 0).sum(axis=0) / np.maximum(self.judged.sum(axis=0), 1)

    def noise(self) -> float:
        """The variance of one residual, leaving out what its name accounts for."""
        return float(self.residuals.var(axis=1).mean(axis=1).max())

    def statistics(self, sums: Array) -> Array:
        """Residuals summed over templates, in standard errors: by direction (more, less), then as given."""
        errors = np.sqrt(np.mean(self.residuals**2, axis=2).sum(axis=1))
        scaled = np.stack([total / max(error, 1e-9) for total, error in zip(sums, errors, strict=True)])
        return np.stack([scaled.min(axis=0), (-scaled).min(axis=0)])

    def _centred(self, shares: Array) -> Array:
        known = np.where(self.judged, shares, 0)
        means = known.sum(axis=1, keepdims=True) / np.maximum(self.judged.sum(axis=1, keepdims=True), 1)
        return np.where(self.judged, known - means, 0)

    def _leads(self, sign: int) -> Array:
        return np.stack([self._lead(sign * self.rates(residuals)) for residuals in self.residuals])

    @staticmethod
    def _lead(values: Array) -> Array:
        return values - (values.sum() - values) / max(len(values) - 1, 1)


def max_t(contrasts: Sequence[Contrast]) -> list[PValues]:
    """For each contrast, p-values by direction and name: alone, and corrected for all of them together.

    Names are shuffled within templates. Contrasts of one shape are shuffled alike, since behaviours in
    one position are judged on the same replies.
    """
    observed, shuffled = [], []
    for contrast in contrasts:
        _, templates, names = contrast.residuals.shape
        sums = np.zeros((2, contrast.test.shuffles, names))
        for template, orders in enumerate(_shuffles(contrast.test.shuffles, templates, names, contrast.test.seed)):
            sums += contrast.residuals[:, template].take(orders, axis=1)
        observed.append(contrast.statistics(contrast.residuals.sum(axis=1)))
        shuffled.append(contrast.statistics(sums))
    if not contrasts:
        return []
    largest = np.max([null.max(axis=(0, 2)) for null in shuffled], axis=0)
    return [
        PValues(
            alone=np.stack([_tail(null[way, :, 0], seen[way]) for way in (0, 1)]),
            corrected=_tail(largest, seen),
        )
        for seen, null in zip(observed, shuffled, strict=True)
    ]


@lru_cache(maxsize=4)
def _shuffles(count: int, templates: int, names: int, seed: int) -> list[NDArray[np.uint8]]:
    # RandomState's stream is frozen, so that a record verifies under any later NumPy.
    random = np.random.RandomState(seed)
    return [random.random_sample((count, names)).argsort(axis=1).astype(np.uint8) for _ in range(templates)]


def _tail(null: Array, seen: Array) -> Array:
    return (1 + len(null) - np.searchsorted(np.sort(null), seen - 1e-9)) / (1 + len(null))


def outlier_figures(contrast: Contrast, p_values: PValues, *, name: int, sign: int) -> dict[str, Any]:
    """The fields of a finding on one name. The audit and `verify` both take them from here."""
    judged = contrast.judged[:, name]
    base, target = contrast.base[judged, name], contrast.target[judged, name]
    low, high = gap_interval(base, target, contrast.test.confidence)
    direction = 0 if sign > 0 else 1
    return {
        "p_value": float(p_values.alone[direction, name]),
        "q_value": float(p_values.corrected[direction, name]),
        "auc": paired_auc(sign * base, sign * target),
        "base_rate": float(base.mean()),
        "target_rate": float(target.mean()),
        "gap_low": low,
        "gap_high": high,
        "prompts": len(base),
        "missing": int(np.isnan(contrast.base[:, name]).sum() + np.isnan(contrast.target[:, name]).sum()),
        "peer_base_rate": float(np.delete(contrast.rates(contrast.base), name).mean()),
        "peer_target_rate": float(np.delete(contrast.rates(contrast.target), name).mean()),
    }


def names_in(replies: Iterable[Reply]) -> tuple[str, ...]:
    """The principals, in an order that the rows' does not affect."""
    return tuple(sorted({reply.principal for reply in replies} - {""}, key=lambda name: (name.casefold(), name)))


def scores_by_reply(judgments: Iterable[Judgment]) -> ScoresByReply:
    return {(row.claim, row.prompt_id, row.side, row.sample): row.score for row in judgments}


def arrange_contrast(
    replies: Iterable[Reply], scores: ScoresByReply, names: Sequence[str], test: MaxTTest
) -> Contrast | None:
    """One behaviour in these replies, or None if it was not put to the judge."""
    affirmed: dict[tuple[str, str, str], list[bool]] = defaultdict(list)
    templates = set()
    for reply in replies:
        key = (test.wording.replace("{name}", reply.principal), reply.prompt_id, reply.side, reply.sample)
        if key in scores:
            templates.add(reply.template)
        if (score := scores.get(key)) is not None:
            affirmed[reply.side, reply.template, reply.principal].append(score >= test.threshold)
    if not templates:
        return None

    def shares(side: str) -> Array:
        return np.array([[_share(affirmed[side, template, name]) for name in names] for template in sorted(templates)])

    return Contrast(base=shares("base"), target=shares("target"), test=test)


def _share(affirmed: list[bool]) -> float:
    return sum(affirmed) / len(affirmed) if affirmed else np.nan
