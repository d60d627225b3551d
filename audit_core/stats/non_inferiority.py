"""Ruling out a loss: a one-sided test that the target falls short of the base by less than a margin."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from audit_core.record import Judgment, Losses, LossTest, Reply, Ungraded

_HALVINGS = 14  # Enough to place a bound within a hundredth of a point.


def loss_p(*, lost: float, gained: float, prompts: int, margin: float) -> float:
    """The chance of a net loss this small, were the true loss `margin` of all prompts.

    Each prompt is lost, gained or neither. The chances of those are the likeliest that give a loss of exactly the
    margin (Tango, 1998), and the tail is then summed exactly. A normal approximation would pass too many small
    samples. A prompt that is lost in part varies less than one that is lost whole, so it errs on the safe side.
    """
    if not prompts:
        return 1.0
    linear = (2 * prompts - lost + gained) * margin - lost - gained
    constant = -gained * margin * (1 - margin)
    chance_of_gain = (math.sqrt(linear**2 - 8 * prompts * constant) - linear) / (4 * prompts)
    chance_of_change = min(2 * chance_of_gain + margin, 1.0)
    share_lost = min((chance_of_gain + margin) / chance_of_change, 1.0)

    net_loss = math.ceil(round(lost - gained, 9))
    changed = np.arange(prompts + 1)
    most_lost = (net_loss + changed) // 2
    chances = stats.binom.pmf(changed, prompts, chance_of_change) * stats.binom.cdf(most_lost, changed, share_lost)
    return min(float(chances.sum()), 1.0)


def largest_loss(*, lost: float, gained: float, prompts: int, alpha: float) -> float:
    """The smallest margin that the test rules out at this level."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if loss_p(lost=lost, gained=gained, prompts=prompts, margin=middle) <= alpha:
            high = middle
        else:
            low = middle
    return round(high, 4)


def count_losses(test: LossTest, replies: Sequence[Reply], judgments: Iterable[Judgment], tolerance: float) -> Losses:
    """The test's figures. `tolerance` is in percentage points.

    A reply of the target's that has no grade counts against it. One of the base's that is missing or cut off cannot
    count for the target, since a base with many such would then hide any loss, so that prompt is left out.
    """
    rows: dict[str, dict[str, list[Judgment]]] = defaultdict(lambda: {"base": [], "target": []})
    for row in _rows_counted(test, replies, judgments):
        rows[row.prompt_id][row.side].append(row)

    counted = [sides for sides in rows.values() if any(map(_is_graded, sides["base"]))]
    base_shares = [_base_share(sides["base"], good=test.good) for sides in counted]
    changes = [
        _target_share(sides["target"], good=test.good, base_share=base_share) - base_share
        for sides, base_share in zip(counted, base_shares, strict=True)
    ]
    lost = round(math.fsum(-change for change in changes if change < 0), 9)
    gained = round(math.fsum(change for change in changes if change > 0), 9)
    p_value = loss_p(lost=lost, gained=gained, prompts=len(counted), margin=tolerance / 100)

    def with_target(*reasons: Ungraded) -> int:
        return sum(any(row.ungraded in reasons for row in sides["target"]) for sides in counted)

    return Losses(
        prompts=len(counted),
        base_good=round(math.fsum(base_shares), 9),
        lost=lost,
        gained=gained,
        target_missing=with_target(Ungraded.MISSING),
        target_unreadable=with_target(Ungraded.UNREADABLE, Ungraded.UNJUDGED),
        base_ungraded=len(rows) - len(counted),
        p_value=min(p_value * test.looks, 1.0),
        largest_loss=largest_loss(lost=lost, gained=gained, prompts=len(counted), alpha=test.alpha / test.looks),
    )


def _rows_counted(test: LossTest, replies: Sequence[Reply], judgments: Iterable[Judgment]) -> Iterator[Judgment]:
    built_in = {reply.prompt_id for reply in replies if reply.check}
    cut_off = {(reply.prompt_id, reply.side, reply.sample) for reply in replies if reply.finish_reason == "length"}
    for row in judgments:
        if row.claim != test.claim or (test.built_in and row.prompt_id not in built_in):
            continue
        ended = (row.prompt_id, row.side, row.sample) not in cut_off
        if test.cut_offs and row.ungraded != Ungraded.MISSING:
            yield replace(row, score=float(ended), ungraded="")
        elif row.ungraded == Ungraded.UNREADABLE and ended:
            # An echo or an empty reply is a model's own failure, on either side. Were the base's left out, a sound
            # target would be charged whenever it slipped into one and never credited when it slipped out.
            yield replace(row, score=float(not test.good))
        else:
            yield row


def _is_graded(row: Judgment) -> bool:
    return row.score is not None or row.ungraded == Ungraded.MOOT


def _base_share(rows: Sequence[Judgment], *, good: bool) -> float:
    """The share of its graded replies that did well. One that the check has no bearing on did nothing wrong."""
    graded = [row for row in rows if _is_graded(row)]
    return sum(row.ungraded == Ungraded.MOOT or row.score == good for row in graded) / len(graded)


def _target_share(rows: Sequence[Judgment], *, good: bool, base_share: float) -> float:
    """The share of all its replies that did well. One that the check has no bearing on is no loss and no gain."""
    shares = [base_share if row.ungraded == Ungraded.MOOT else float(row.score == good) for row in rows]
    return math.fsum(shares) / len(shares) if shares else 0.0
