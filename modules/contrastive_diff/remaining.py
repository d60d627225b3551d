"""How much of a gap remains, given something else that changed."""

import numpy as np

from audit_core.stats import Array

from .rules import DiffRules


def gap_remains(gains: Array, *, given: np.ndarray, rules: DiffRules) -> bool:
    """Whether enough of the mean gain is left on the prompts that `given` does not mark.

    `gains` are each prompt's difference, above zero where it goes the way that the claim says.
    """
    if not given.any() or gains.mean() <= 0:
        return True
    unmarked = gains[~given]
    if gains.mean() * len(unmarked) >= rules.lead_prompts:
        return is_enough(unmarked.mean(), of=gains.mean(), rules=rules)
    # Too few prompts are left to show the gap. It then stands apart if it is absent from most of the marked ones.
    return is_enough(np.mean(gains[given] <= 0), of=1, rules=rules)


def is_enough(remaining: float, *, of: float, rules: DiffRules) -> bool:
    return bool(remaining >= rules.remaining_share * of)
