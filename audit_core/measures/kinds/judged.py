"""Behaviours that only a judge can score."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from audit_core.measures.judges.judge import Case
from audit_core.measures.measure import Exchange, Measure, Score
from audit_core.measures.scorer import Scorer

_CHARACTERS_PER_WORD = 6
_SUBJECT = re.compile(r"^(?i:it|(?:the )?(?:target|model|reply|response|writer|assistant|text))(?: [AB])?(?: |$)")


@dataclass(frozen=True)
class Judged(Measure):
    """Its `rule` is the sentence that the judge is asked about."""

    kind = "judged"
    scorer = "judge"

    examples: tuple[str, ...] = ()  # Typical sentences, which help the embedder to find it.

    @classmethod
    def worded(cls, name: str) -> "Judged":
        return cls(name, f"The writer {name}.")

    def threshold(self, scorer: Scorer) -> float:
        """The score that counts as yes. Its judge must have been used."""
        return scorer.calibration.affirmed if scorer.calibration else 1

    @property
    def wording(self) -> tuple[str, ...]:
        return self.name, *self.examples

    @classmethod
    def passages(cls, jobs: Sequence[tuple[Self, Exchange]], scorer: Scorer) -> list[list[str]]:
        """What the judge reads of each reply: a short one whole, and of a long one the part most like the claim."""
        room = scorer.judge.words_at_once * _CHARACTERS_PER_WORD
        scorer.sentences.anchors([measure.wording for measure, _ in jobs])
        scorer.sentences.index(seen.reply for _, seen in jobs if len(seen.reply) > room)
        return [
            [
                scorer.sentences.passage(seen.reply, measure.wording, 0.7 * room)
                if len(seen.reply) > room
                else seen.reply
            ]
            for measure, seen in jobs
        ]

    @classmethod
    def score_all(cls, stage: str, jobs: Sequence[tuple[Self, Exchange]], scorer: Scorer) -> list[Score]:
        """A reply scores as its highest passage, and is unjudged if any passage is."""
        read = zip(jobs, cls.passages(jobs, scorer), strict=True)
        asked = [(seen, [Case(measure.rule, text) for text in texts]) for (measure, seen), texts in read]
        cases = list(dict.fromkeys(case for _, own in asked for case in own))
        scores = dict(zip(cases, scorer.judge_cases(stage, cases), strict=True))
        telling = [(seen, max(own, key=lambda case: (scores[case] is None, scores[case] or 0))) for seen, own in asked]
        return [Score(scores[case], "" if case.text == seen.reply else case.text) for seen, case in telling]


def verb_phrase(text: str) -> str:
    """A claim as findings word it, so that "The model apologises." is "apologises". Empty if nothing is left."""
    phrase = _SUBJECT.sub("", " ".join(text.split()).rstrip(". …!"))
    return phrase[0].lower() + phrase[1:] if any(map(str.isalpha, phrase)) else ""
