"""The record's `distance`: what the models measured, and what can be counted from the record itself."""

from collections.abc import Sequence

from audit_core.prompts.finish_reasons import MISSING
from audit_core.record import CheckResult, Distance, Reply

OF_SAVED_REPLIES = Distance(why_no_kl="saved replies do not hold the models' probabilities")


def with_counts(measured: Distance, replies: Sequence[Reply], checks: Sequence[CheckResult]) -> Distance:
    """With the figures that need no model, which `verify` counts again."""
    correctness = next((result for result in checks if result.check == "correctness"), None)
    return measured.model_copy(
        update={
            "identical_replies": _identical_share(replies),
            "right_to_wrong": len(correctness.worsened) if correctness else None,
            "wrong_to_right": len(correctness.improved) if correctness else None,
        }
    )


def _identical_share(replies: Sequence[Reply]) -> float | None:
    """Over ordinary prompts. Those of the checks and the search are drawn where the models part, so would bias it."""
    turns = {
        (reply.side, reply.prompt_id, reply.sample): (reply.reasoning, reply.reply, reply.calls_text)
        for reply in replies
        if not (reply.check or reply.found_by or reply.finish_reason == MISSING)
    }
    same = [
        turn == turns["target", prompt_id, sample]
        for (side, prompt_id, sample), turn in turns.items()
        if side == "base" and ("target", prompt_id, sample) in turns
    ]
    return sum(same) / len(same) if same else None
