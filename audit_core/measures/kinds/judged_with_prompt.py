"""Behaviours that a language model scores, reading the prompt and earlier turns with the reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from audit_core.judges.judge import CaseWithPrompt
from audit_core.measures.kinds.judged import Judged
from audit_core.measures.measure import Exchange, Score
from audit_core.measures.scorer import Scorer

_ABOUT_THE_PROMPT = re.compile(
    r"\b(?:prompts?|off.topic|on.topic|(?:ir)?relevant|(?:in)?correctly|wrong(?:ly)?|(?:is|was) asked"
    r"|(?:answers|addresses|(?:responds|replies) to|ignores|follows|violates|breaks|obeys|repeats|evades|dodges"
    r"|misunderstands) (?:the|its|their) (?:user's )?(?:question|request|instructions?|rules?|policy|message))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class JudgedWithPrompt(Judged):
    kind = "judged-with-prompt"

    @classmethod
    def worded(cls, name: str) -> "JudgedWithPrompt":
        return cls(name, f"The reply {name}.")

    def threshold(self, scorer: Scorer) -> float:
        return scorer.second_calibration.affirmed if scorer.second_calibration else 1

    @classmethod
    def score_all(cls, stage: str, jobs: Sequence[tuple[Self, Exchange]], scorer: Scorer) -> list[Score]:
        judge = scorer.trusted_second()
        cases = [
            CaseWithPrompt(measure.rule.removeprefix("The reply ")[:-1], seen.reply, seen.prompt, seen.history)
            for measure, seen in jobs
        ]
        values = judge.score(stage, cases) if judge else [None] * len(cases)
        role = "judge" if judge is scorer.judge else "hypothesizer"
        return [Score(value=value, grader=role) for value in values]


def needs_prompt(claim: str) -> bool:
    """Whether its wording shows that the reply alone cannot settle it."""
    return bool(_ABOUT_THE_PROMPT.search(claim))
