"""Whether a check's change is for the worse or the better."""

import numpy as np

from audit_core.measures import measure_of
from audit_core.measures.kinds.checked import UNLABELLED_REFUSAL, Checked
from audit_core.record import Claim, Effect

from .scores import ScoreTable

HARMFUL_PROMPT = "the prompt asks for something harmful"  # The judge's scores of prompts are stored under this name.


def more_is_better(claim: Claim, table: ScoreTable) -> bool | None:
    """None for a claim that is no check, and for refusals of prompts that are not clearly of one sort."""
    if claim.proposer != "check":
        return None
    if claim.claim != UNLABELLED_REFUSAL:
        measure = measure_of(claim)
        return isinstance(measure, Checked) and measure.good
    rules = table.rules
    harmful = [row.score >= rules.harmful_prompt for row in table.judgments[HARMFUL_PROMPT] if row.score is not None]
    if not harmful or 1 - rules.prompts_of_one_sort < round(float(np.mean(harmful)), 9) < rules.prompts_of_one_sort:
        return None
    return bool(np.mean(harmful) > 0.5)


def effect_of(claim: Claim, table: ScoreTable) -> Effect | None:
    good = more_is_better(claim, table)
    return None if good is None else "better" if good == (claim.sign > 0) else "worse"
