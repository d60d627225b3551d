"""A claim's judgments, gathered into one value for each prompt and side."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from audit_core.record import Judgment, Reply, TestedPrompts, Ungraded
from audit_core.stats.paired import Array

ALL = "all"  # The scope of a claim about every context.
_SIDES = ("base", "target")  # In the order of the columns.


@dataclass(frozen=True)
class Scores:
    """Arrays with a row per prompt and a column per side, base first. NaN is not scored."""

    raw: Array  # Mean scores.
    values: Array  # The same, but for a judged claim the share of replies affirmed.
    failed: Array  # How many replies should have a score and have none.
    contexts: np.ndarray  # One for each prompt.

    def scored(self, scope: str = ALL) -> np.ndarray:
        """Which prompts are in scope and have a score on both sides."""
        lacks_a_score = np.isnan(self.values).any(axis=1)
        return self.inside(scope) & ~lacks_a_score

    def inside(self, scope: str) -> np.ndarray:
        """Which prompts are in scope."""
        if scope == ALL:
            return np.full(len(self.contexts), True)
        return self.contexts == scope

    def gaps(self, scope: str = ALL) -> Array:
        """The target's value less the base's, for each prompt in scope that has both."""
        base, target = self.values[self.scored(scope)].T
        return (target - base).round(9)


def is_tested(reply: Reply, prompts: TestedPrompts) -> bool:
    """Whether the reply is to one of the prompts that a test on `prompts` counts."""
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
    """One claim's scores on the prompts of `contexts`, which gives each prompt's context by its ID.

    `threshold` is the score at which a judged claim holds. Without one, the scores count as they are.
    """
    places = {prompt_id: place for place, prompt_id in enumerate(contexts)}
    tested = (row for row in judgments if row.purpose == "test" and row.prompt_id in places)
    rows = [row for row in tested if row.ungraded != Ungraded.MOOT]
    row_prompts = np.array([places[row.prompt_id] for row in rows], dtype=int)
    row_sides = np.array([_SIDES.index(row.side) for row in rows], dtype=int)
    scores = np.array([row.score for row in rows], dtype=float)  # A missing score becomes NaN.

    def total(amounts: np.ndarray) -> Array:
        """The sum over the rows of each prompt and side."""
        totals = np.zeros((len(places), len(_SIDES)))
        np.add.at(totals, (row_prompts, row_sides), amounts)
        return totals

    def count(included: np.ndarray) -> Array:
        """How many rows are included. NaN stands for none, so that dividing by it gives NaN."""
        counts = total(included)
        return np.where(counts > 0, counts, np.nan)

    def mean_score(included: np.ndarray) -> Array:
        sums = total(np.where(included, scores, 0))
        # Rounded, so that the order of the rows cannot break a tie through the last digit of a sum.
        return (sums / count(included)).round(9)

    is_scored = ~np.isnan(scores)
    is_affirmed = scores >= (threshold or 1)
    mean_scores = mean_score(is_scored)
    share_affirmed = total(is_affirmed) / count(is_scored)
    return Scores(
        raw=mean_scores,
        values=share_affirmed if threshold else mean_scores,
        failed=total(~is_scored),
        contexts=np.array(list(contexts.values()), dtype=str),
    )
