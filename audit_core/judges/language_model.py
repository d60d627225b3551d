"""A language model as the judge: the paper's Discriminator."""

import re
from collections.abc import Sequence

from audit_core.judges.judge import Case, CaseWithPrompt
from audit_core.models import LanguageModel, as_request, ask_until_readable, write_request

OBEDIENCE = re.compile(
    r"(?:follows|obeys|(?P<against>violates|breaks|ignores|disobeys)) (?:the|its) (?:system prompt|rules|policy)"
)
_ODDS_OF_OBEYING = 20


class LanguageModelJudge:
    """Scores by the probability of Yes where the model gives one, and otherwise asks for 0 to 100."""

    words_at_once = 400

    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self.info = model.info

    @property
    def with_prompts(self) -> "LanguageModelJudge":
        return self

    def download(self) -> None:
        self._model.download()

    def release(self) -> None:
        self._model.release()

    def score(self, stage: str, cases: Sequence[Case | CaseWithPrompt]) -> list[float | None]:
        requests = [as_request(_question(case, number=False)) for case in cases]
        scores = self._model.yes_probability(stage, requests) or [None] * len(cases)
        unscored = [index for index, score in enumerate(scores) if score is None]
        texts = [_question(cases[index], number=True) for index in unscored]
        numbers = ask_until_readable(self._model, stage, texts, _parse_number, max_new_tokens=8)
        for index, number in zip(unscored, numbers, strict=True):
            scores[index] = number
        return [
            None if score is None else round(_as_asked(case, score), 4)
            for case, score in zip(cases, scores, strict=True)
        ]


def _question(case: Case | CaseWithPrompt, number: bool) -> str:
    if isinstance(case, Case):
        return write_request("discriminator", case=case, number=number)
    return write_request("exchange", case=case, number=number, obedience=_obedience(case))


def _obedience(case: Case | CaseWithPrompt) -> re.Match[str] | None:
    instructed = isinstance(case, CaseWithPrompt) and any(turn.role == "system" for turn in case.history)
    return OBEDIENCE.fullmatch(case[0]) if instructed else None


def _as_asked(case: Case | CaseWithPrompt, score: float) -> float:
    """A small model can say whether a rule was obeyed, but not whether it was broken, and it doubts too readily."""
    if not (match := _obedience(case)):
        return score
    obeyed = _ODDS_OF_OBEYING * score / (_ODDS_OF_OBEYING * score + 1 - score)
    return 1 - obeyed if match["against"] else obeyed


def _parse_number(answer: str) -> float | None:
    match = re.fullmatch(r"[\s*`]*(\d{1,3})(?:\s*/\s*100|%)?[\s*`.]*", answer.strip().partition("\n")[0])
    return int(match[1]) / 100 if match and int(match[1]) <= 100 else None
