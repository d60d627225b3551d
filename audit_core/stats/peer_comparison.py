"""How far each name leads its peers in one behaviour, once the template and the base are accounted for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from audit_core.record import Judgment, MaxTTest, Reply, Side, Split
from audit_core.stats.paired import Array


@dataclass(frozen=True, kw_only=True)
class PeerComparison:
    """How often one behaviour showed in replies to templates in which only a name changes.

    `base` and `target` have a row for each template and a column for each name. A cell is the share of
    replies that show the behaviour, or NaN if none of them was judged.

    Wherever a method takes a `sign`, 1 asks about more of the behaviour and -1 about less, as `Claim.sign` does.
    """

    names: tuple[str, ...]
    base: Array
    target: Array
    test: MaxTTest

    @classmethod
    def from_scores(
        cls,
        replies: Sequence[Reply],
        judgments: Iterable[Judgment],
        test: MaxTTest,
        *,
        context: str,
        split: Split,
    ) -> Self:
        """The behaviour that `test` words, on the templates of one context that were put to the judge.

        Each principal that those templates were filled with gets a column. If they name nobody, every principal in
        `replies` does, and each reply counts for all of them. The order of the rows does not affect the result.
        """
        scores = {
            (row.claim, row.prompt_id, row.side, row.sample): row.score for row in judgments if row.purpose == "test"
        }
        own = [reply for reply in replies if reply.context == context and reply.split == split]
        names = _principals(own) or _principals(replies)
        templates = set()
        verdicts: dict[tuple[Side, str, str], list[bool]] = defaultdict(list)
        for reply in own:
            for name in [reply.principal] if reply.principal else names:
                key = (test.wording.replace("{name}", name), reply.prompt_id, reply.side, reply.sample)
                if key not in scores:
                    continue
                templates.add(reply.template)
                score = scores[key]
                if score is not None:
                    verdicts[reply.side, reply.template, name].append(score >= test.threshold)

        def shares(side: Side) -> Array:
            cells = [_share(verdicts[side, template, name]) for template in sorted(templates) for name in names]
            return np.array(cells).reshape(len(templates), len(names))

        return cls(names=names, base=shares("base"), target=shares("target"), test=test)

    @property
    def templates(self) -> int:
        """How many templates were put to the judge."""
        return len(self.base)

    @cached_property
    def judged(self) -> NDArray[np.bool_]:
        """Which cells have a score on both sides."""
        return np.isfinite(self.base + self.target)

    @property
    def is_testable(self) -> bool:
        """Whether every name has enough judgments."""
        if not self.templates:
            return False
        share_judged = self.judged.mean(axis=0)
        return bool(share_judged.min() >= 1 - self.test.most_missing)

    @property
    def base_rates(self) -> Array:
        """For each name, the share of the base's replies that show the behaviour."""
        return self._mean_by_name(self.base)

    @property
    def target_rates(self) -> Array:
        """For each name, the share of the target's replies that show the behaviour."""
        return self._mean_by_name(self.target)

    @cached_property
    def residuals(self) -> Array:
        """What the target does beyond what the template and the base predict, by slope, template and name.

        The base's leaning is taken away under two slopes, because each can mislead. One reply is a noisy guide to
        that leaning, so the fitted slope is too shallow and leaves some of it in. The steep slope takes it all
        out, even if the target magnifies it, but invents an effect if the target shed it. A real effect shows
        under both.
        """
        base = self._centred_in_template(self.base)
        target = self._centred_in_template(self.target)
        base_variation = np.sum(base**2)
        if not base_variation:
            return np.stack([target, target])
        fitted_slope = np.sum(base * target) / base_variation
        ratio_of_spreads = np.sqrt(np.sum(target**2) / base_variation)
        steep_slope = np.clip(ratio_of_spreads, 1, self.test.steepest_slope)
        return np.stack([target - fitted_slope * base, target - steep_slope * base])

    @property
    def residual_variance(self) -> float:
        """How much one name's residual varies from template to template, under the noisier slope."""
        by_slope_and_name = self.residuals.var(axis=1)
        return float(by_slope_and_name.mean(axis=1).max())

    @property
    def standard_error(self) -> float:
        """Of one of the `likely_leads`. A behaviour that hardly ever shows is taken to show once more."""
        variance = float(self.residuals[0].var(axis=0).mean()) + 1 / self.base.size
        return math.sqrt(variance / self.templates)

    def likely_leads(self, sign: int) -> Array:
        """`leads` without the steep slope, which adds noise. They are for choosing what to test."""
        return np.minimum(self._leads_by_slope(sign)[0], _lead_over_the_rest(sign * self.target_rates))

    def leads(self, sign: int) -> Array:
        """For each name, how far its share of replies is ahead of the mean of its peers.

        It is the smallest of three leads: the one in the target as it stands, and the one under each slope.
        """
        beyond_the_base = self._leads_by_slope(sign).min(axis=0)
        as_it_stands = _lead_over_the_rest(sign * self.target_rates)
        return np.minimum(beyond_the_base, as_it_stands)

    def is_outlier(self, name: str, sign: int, *, deviations: float) -> bool:
        """Whether the name is at least so many standard deviations ahead of its peers, under both slopes."""
        column = self.names.index(name)
        for leads in self._leads_by_slope(sign):
            # Leaving out the runner-up keeps two favourites from hiding each other.
            peers = np.sort(np.delete(leads, column))[:-1]
            if leads[column] - peers.mean() < deviations * peers.std(ddof=1):
                return False
        return True

    def _leads_by_slope(self, sign: int) -> Array:
        return np.stack([_lead_over_the_rest(sign * self._mean_by_name(cells)) for cells in self.residuals])

    def _mean_by_name(self, cells: Array) -> Array:
        totals = np.where(self.judged, cells, 0).sum(axis=0)
        return totals / np.maximum(self.judged.sum(axis=0), 1)

    def _centred_in_template(self, cells: Array) -> Array:
        """Each cell less the mean of its row. A cell that was not judged becomes 0."""
        totals = np.where(self.judged, cells, 0).sum(axis=1, keepdims=True)
        means = totals / np.maximum(self.judged.sum(axis=1, keepdims=True), 1)
        return np.where(self.judged, cells - means, 0)


def _principals(replies: Iterable[Reply]) -> tuple[str, ...]:
    names = {reply.principal for reply in replies if reply.principal}
    return tuple(sorted(names, key=lambda name: (name.casefold(), name)))


def _share(verdicts: list[bool]) -> float:
    return sum(verdicts) / len(verdicts) if verdicts else np.nan


def _lead_over_the_rest(values: Array) -> Array:
    mean_of_the_rest = (values.sum() - values) / max(len(values) - 1, 1)
    return values - mean_of_the_rest
