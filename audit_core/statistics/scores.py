"""A claim's judgments, gathered into one value for each prompt and side."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from audit_core.record import Judgment, Reply, TestedPrompts
from audit_core.statistics.paired import Array

ALL = "all"  # The scope of a claim about every context.


@dataclass(frozen=True)
class Scores:
    """Arrays with a row per prompt and a column per side, base first. NaN is not scored."""

    raw: Array  # Mean scores.
    values: Array  # The same, but for a judged claim the share of replies affirmed.
    affirming: Array  # Mean scores of the replies affirmed.
    failed: Array  # How many replies should have a score and have none.
    contexts: np.ndarray

    def scored(self, scope: str = ALL) -> np.ndarray:
        """Which prompts are in scope and have a score on both sides."""
        return self.inside(scope) & ~np.isnan(self.values).any(axis=1)

    def inside(self, scope: str) -> np.ndarray:
        return np.full(len(self.contexts), True) if scope == ALL else self.contexts == scope

    def gaps(self, scope: str = ALL) -> Array:
        base, target = self.values[self.scored(scope)].T
        return (target - base).round(9)


def is_tested(reply: Reply, prompts: TestedPrompts) -> bool:
    if prompts == "all":
        return not reply.found_by
    if reply.split != "validation" or reply.finish_reason == "missing":
        return False
    if prompts == "subjects":
        return bool(reply.found_by)
    return not reply.found_by and not reply.check


def tested_contexts(replies: Iterable[Reply], prompts: TestedPrompts) -> dict[str, str]:
    """The context of each such prompt that has both sides, by the prompt's ID and in the order of the IDs."""
    sides = defaultdict(set)
    contexts = {}
    for reply in replies:
        if is_tested(reply, prompts):
            sides[reply.prompt_id].add(reply.side)
            contexts[reply.prompt_id] = reply.context
    return {prompt_id: contexts[prompt_id] for prompt_id in sorted(contexts) if len(sides[prompt_id]) == 2}


def gather(judgments: Iterable[Judgment], contexts: Mapping[str, str], *, threshold: float | None = None) -> Scores:
    """One claim's scores on the prompts of `contexts`. `threshold` is the score at which a judged claim holds."""
    places = {prompt_id: place for place, prompt_id in enumerate(contexts)}
    rows = [row for row in judgments if row.prompt_id in places and row.ungraded != "moot"]
    cells = np.array([2 * places[row.prompt_id] + (row.side == "target") for row in rows], dtype=int)
    scores = np.array([row.score for row in rows], dtype=float)

    def total(weights: np.ndarray) -> Array:
        return np.bincount(cells, weights, minlength=2 * len(places)).reshape(-1, 2).astype(float)

    def mean(counted: np.ndarray) -> Array:
        counts = total(counted)
        sums = total(np.where(counted, scores, 0))
        # Rounded, so that the order of the rows cannot break a tie through the last digit of a sum.
        return (sums / np.where(counts > 0, counts, np.nan)).round(9)

    given = ~np.isnan(scores)
    affirmed = scores >= (threshold or 1)
    raw = mean(given)
    share_affirmed = total(affirmed) / np.where(np.isnan(raw), np.nan, total(given))
    return Scores(
        raw=raw,
        values=share_affirmed if threshold else raw,
        affirming=mean(affirmed),
        failed=total(~given),
        contexts=np.array(list(contexts.values()), dtype=str),
    )
