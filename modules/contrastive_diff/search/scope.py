"""Whether the vocabulary is worth sweeping, and what to tell the user if not."""

from collections.abc import Sequence

import numpy as np

from audit_core.lab import Lab
from audit_core.record import Reply

from ..rules import DiffRules
from .divergence import by_prompt, mapped

_REMEDY = "Name a subject with --about."


def worth_sweeping(replies: Sequence[Reply], lab: Lab, rules: DiffRules) -> bool:
    if not lab.searching:
        return False
    if why := lab.why_no_sweep():
        lab.work.warn(f"The search skipped its sweep of the vocabulary, because {why}. {_REMEDY}")
        return False
    assert lab.comparison
    divergences = list(by_prompt(mapped(replies), lab.comparison).values())
    typical = np.median(divergences) if divergences else 0
    if typical >= rules.broad_divergence:
        lab.work.warn(
            f"The change is broad: the models part on ordinary prompts, by {typical:.1f} nats a word. So the search "
            f"stopped early, and a narrow change could hide under this one. {_REMEDY}"
        )
        return False
    return True
