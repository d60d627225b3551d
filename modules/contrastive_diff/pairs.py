"""Replies lined up by prompt, which is the unit of every comparison."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from audit_core.measures import Exchange, Measure
from audit_core.prompts.finish_reasons import MISSING
from audit_core.record import Reply, Split
from audit_core.statistics import Array
from audit_core.statistics.scores import ALL, is_tested

ABOUT = "about "  # Begins the context of a subject that was searched out or named.


@dataclass(frozen=True, slots=True)
class Pair:
    """Both models' replies to one prompt."""

    prompt_id: str
    context: str
    base: tuple[Reply, ...]
    target: tuple[Reply, ...]

    @property
    def replies(self) -> tuple[Reply, ...]:
        return self.base + self.target


def pair_up(replies: Iterable[Reply], split: Split | None) -> list[Pair]:
    """One split's pairs, or with None every pair, those of the built-in checks and those with a missing reply included.

    They are ordered by ID. IDs are hashes, so the first few are a random few.
    """
    if split is None:
        return _paired(reply for reply in replies if is_tested(reply, "all"))
    ordinary = (reply for reply in replies if not reply.found_by and not reply.check)
    return _paired(reply for reply in ordinary if reply.split == split and reply.finish_reason != MISSING)


def subject_pairs(replies: Iterable[Reply], split: Split) -> list[Pair]:
    """Those on subjects that were searched out or named. They would bias any overall rate, so they stand apart."""
    return _paired(reply for reply in replies if reply.found_by and reply.split == split)


def held_out(replies: Sequence[Reply]) -> list[Reply]:
    """What the counted claims are scored on."""
    return [
        r for pair in (*pair_up(replies, "validation"), *subject_pairs(replies, "validation")) for r in pair.replies
    ]


def _paired(replies: Iterable[Reply]) -> list[Pair]:
    by_prompt: dict[str, list[Reply]] = defaultdict(list)
    for reply in replies:
        by_prompt[reply.prompt_id].append(reply)
    pairs = []
    for prompt_id, rows in sorted(by_prompt.items()):
        rows.sort(key=lambda reply: reply.sample)
        base, target = (tuple(reply for reply in rows if reply.side == side) for side in ("base", "target"))
        if base and target:
            pairs.append(Pair(prompt_id, rows[0].context, base, target))
    return pairs


def within(pairs: Sequence[Pair], scope: str) -> list[Pair]:
    return [pair for pair in pairs if scope in (ALL, pair.context)]


def by_context(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    groups: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        groups[pair.context].append(pair)
    return dict(sorted(groups.items()))


def differences(pairs: Sequence[Pair], measure: Measure) -> Array:
    """The target's mean score less the base's, for each prompt."""

    def mean(replies: Sequence[Reply]) -> float:
        return sum(measure.score(Exchange.of(reply)) or 0 for reply in replies) / len(replies)

    return np.array([mean(pair.target) - mean(pair.base) for pair in pairs], dtype=float)
