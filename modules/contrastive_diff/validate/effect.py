"""Whether a check's change is for the worse or the better."""

from audit_core.checks import Checked
from audit_core.record import Claim, Effect

from .scores import ScoreTable


def more_is_better(claim: Claim, table: ScoreTable) -> bool | None:
    """None for a claim that is no check, and where it depends on prompts that are not clearly of one sort."""
    if claim.proposer != "check":
        return None
    measure = Checked.rebuild(claim)
    reversal = measure.check.reversal
    if claim.kind != Checked.kind or not reversal:
        return measure.good

    scores = [row.score for row in table.rows(reversal.name, "prompt") if row.score is not None]
    reversing = sum(score >= 1 - score for score in scores)  # The judge finds it more likely than not.
    if not scores or max(reversing, len(scores) - reversing) < table.rules.prompts_of_one_sort * len(scores):
        return None
    return not measure.good if reversing > len(scores) / 2 else measure.good


def effect_of(claim: Claim, table: ScoreTable) -> Effect | None:
    good = more_is_better(claim, table)
    if good is None:
        return None
    return "better" if good == (claim.direction == "more") else "worse"
