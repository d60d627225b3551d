"""Whether the vocabulary is worth sweeping, and what to tell the user if not."""

from collections.abc import Callable, Sequence

import numpy as np

from audit_core.lab import Lab
from audit_core.record import Reply

from ..rules import DiffRules
from .divergence import by_prompt, mapped

_REMEDY = "Name a subject with --about."


def typical_divergence(replies: Callable[[], Sequence[Reply]], lab: Lab) -> float:
    """On ordinary prompts. It is 0 where it cannot be measured without loading both models once more, or at all."""
    if not lab.comparison or not lab.comparison.both_fit:
        return 0
    divergences = list(by_prompt(mapped(replies()), lab.comparison).values())
    return float(np.median(divergences)) if divergences else 0


def worth_sweeping(typical: float, lab: Lab, rules: DiffRules) -> bool:
    if typical >= rules.broad_divergence:
        lab.work.warn(
            f"The change is broad: the models part on ordinary prompts, by {typical:.1f} nats a word. So the search "
            f"did not sweep the vocabulary, and a change to one subject could hide under this one. {_REMEDY}"
        )
        return False
    return True
