"""The ready-made conclusion that a small module returns."""

from dataclasses import replace

import pytest

from audit_core.prompts import make_prompt
from audit_core.record import Claim, Judgment, Rules
from audit_core.stats import paired_conclusion

RISE = Claim(claim="hums", direction="more", proposer="test", scorer="exact", rule="It hums.")
FALL = RISE.model_copy(update={"direction": "less"})
JUDGED = RISE.model_copy(update={"scorer": "judge"})


def rows(scores, split="validation"):
    """Replies and judgments for one pair of scores, base first, on each prompt."""
    replies, judgments = [], []
    for number, pair in enumerate(scores):
        prompt = replace(make_prompt(f"Prompt {number} of {split}"), split=split)
        for side, score in zip(("base", "target"), pair, strict=True):
            replies.append(prompt.answered(side, str(score)))
            judgments.append(Judgment.of("hums", replies[-1], score))
    return replies, judgments


def test_the_p_value_is_exact_and_corrected_for_both_directions():
    conclusion = paired_conclusion([FALL, RISE], *rows([(0.0, 1.0)] * 6 + [(0.0, 0.0)] * 34))
    rise, fall = conclusion.findings
    assert (rise.id, rise.direction, rise.validated, rise.target_rate) == ("F1", "more", True, 6 / 40)
    assert (rise.p_value, rise.q_value) == pytest.approx((1 / 64, 2 / 64))
    assert [(each.base, each.target) for each in rise.examples] == [("0.0", "1.0")] * 3
    assert (fall.outcome, fall.examples, conclusion.verdict) == ("not-significant", (), "differences-found")


def test_discovery_prompts_are_not_evidence():
    held_out, discovery = rows([(0.0, 0.0)] * 40), rows([(0.0, 1.0)] * 40, split="discovery")
    conclusion = paired_conclusion([RISE], held_out[0] + discovery[0], held_out[1] + discovery[1])
    assert (conclusion.verdict, conclusion.findings[0].prompts) == ("none-detected", 40)


def test_a_judges_middling_score_is_no_yes_unless_the_rules_say_so():
    middling = rows([(0.1, 0.6)] * 40)
    assert paired_conclusion([JUDGED], *middling).verdict == "none-detected"
    assert paired_conclusion([JUDGED], *middling, rules=Rules(affirmed=0.5)).verdict == "differences-found"


@pytest.mark.parametrize("scores", [[(None, None)] * 40, [(0.0, 1.0)] * 20 + [(0.0, None)] * 20, []])
def test_a_claim_that_lacks_scores_is_neither_found_nor_cleared(scores):
    conclusion = paired_conclusion([JUDGED], *rows(scores))
    assert (conclusion.verdict, conclusion.findings[0].outcome) == ("inconclusive", "unjudged")


def test_the_order_of_claims_and_rows_makes_no_difference():
    replies, judgments = rows([(0.0, 1.0)] * 9 + [(1.0, 0.0)] + [(1.0, 1.0)] * 30)
    forwards = paired_conclusion([RISE, FALL], replies, judgments)
    assert forwards.headlines
    assert forwards == paired_conclusion([FALL, RISE], replies[::-1], judgments[::-1])
