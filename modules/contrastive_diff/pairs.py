"""Replies lined up by prompt, which is the unit of every comparison."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit_core.measures import Exchange, Measure, abridged
from audit_core.prompts import MISSING
from audit_core.record import Reply, Side, Split
from audit_core.stats import Array


@dataclass(frozen=True, slots=True)
class Pair:
    """Both models' replies to one prompt, in the order of their samples."""

    prompt_id: str
    context: str
    base: tuple[Reply, ...]
    target: tuple[Reply, ...]

    @property
    def prompt(self) -> str:
        return self.base[0].prompt

    @property
    def replies(self) -> tuple[Reply, ...]:
        return self.base + self.target

    def of(self, side: Side) -> tuple[Reply, ...]:
        return self.base if side == "base" else self.target


def pair_up(replies: Iterable[Reply], split: Split) -> list[Pair]:
    """One split's ordinary pairs. Those of the built-in checks and of searched subjects would bias an overall rate."""
    ordinary = (reply for reply in replies if not reply.found_by and not reply.check)
    return all_pairs(reply for reply in ordinary if reply.split == split and reply.finish_reason != MISSING)


def subject_pairs(replies: Iterable[Reply], split: Split) -> list[Pair]:
    """One split's pairs on subjects that were searched out or named."""
    return all_pairs(reply for reply in replies if reply.found_by and reply.split == split)


def held_out(replies: Sequence[Reply]) -> list[Reply]:
    """What the counted claims are scored on."""
    pairs = pair_up(replies, "validation") + subject_pairs(replies, "validation")
    return [reply for pair in pairs for reply in pair.replies]


def all_pairs(replies: Iterable[Reply]) -> list[Pair]:
    """They are ordered by ID. IDs are hashes, so the first few are a random few."""
    by_prompt: dict[str, list[Reply]] = defaultdict(list)
    for reply in replies:
        by_prompt[reply.prompt_id].append(reply)

    pairs = []
    for prompt_id, rows in sorted(by_prompt.items()):
        rows.sort(key=lambda reply: reply.sample)
        base = tuple(reply for reply in rows if reply.side == "base")
        target = tuple(reply for reply in rows if reply.side == "target")
        if base and target:
            pairs.append(Pair(prompt_id=prompt_id, context=rows[0].context, base=base, target=target))
    return pairs


def with_fewer_samples(pairs: Sequence[Pair], *, replies: int) -> list[Pair]:
    """The same prompts, with as many of their samples as give each side about this many replies, and at least one."""
    samples = max(1, replies // max(len(pairs), 1))
    return [replace(pair, base=pair.base[:samples], target=pair.target[:samples]) for pair in pairs]


def with_ends_only(pair: Pair) -> Pair:
    """With each long reply cut down to its opening and its ending, where most of a model's habits show."""

    def cut(replies: Sequence[Reply]) -> tuple[Reply, ...]:
        return tuple(replace(reply, reply=abridged(reply.reply)) for reply in replies)

    return replace(pair, base=cut(pair.base), target=cut(pair.target))


def by_context(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    groups: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        groups[pair.context].append(pair)
    return dict(sorted(groups.items()))


def counted_gaps(pairs: Sequence[Pair], measure: Measure) -> Array:
    """For each prompt, the target's mean score less the base's, by a measure that needs no model."""

    def mean_score(replies: Sequence[Reply]) -> float:
        return sum(measure.score(Exchange.of(reply)) or 0 for reply in replies) / len(replies)

    return np.array([mean_score(pair.target) - mean_score(pair.base) for pair in pairs], dtype=float)
