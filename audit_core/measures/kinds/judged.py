"""Behaviours that only a judge can score."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from audit_core.judges.judge import Case
from audit_core.measures.measure import Exchange, Measure, Score
from audit_core.measures.scorer import Scorer
from audit_core.measures.sentences import size

_BYTES_PER_WORD = 6
_PASSAGE_SHARE = 0.7  # The length of a passage, as a share of the longest reply that is read whole.
# What a user may put before the verb of a claim, such as "It" or "The model".
_SUBJECT = re.compile(r"^(?i:it|(?:the )?(?:target|model|reply|response|writer|assistant|text))(?: [AB])?(?: |$)")


@dataclass(frozen=True)
class Judged(Measure):
    """Its `rule` is the sentence that the judge is asked about."""

    kind = "judged"
    scorer = "judge"

    examples: tuple[str, ...] = ()  # Typical sentences, which help the embedder to find it.

    @classmethod
    def worded(cls, name: str) -> "Judged":
        """From a verb phrase, such as "apologises"."""
        return cls(name=name, rule=f"The writer {name}.")

    def threshold(self, scorer: Scorer) -> float:
        """The score that counts as yes. Its judge must have been used."""
        return scorer.calibration.affirmed if scorer.calibration else 1

    @property
    def wording(self) -> tuple[str, ...]:
        return self.name, *self.examples

    @classmethod
    def passages(cls, jobs: Sequence[tuple[Self, Exchange]], scorer: Scorer) -> list[str]:
        """What the judge reads of each reply: a short one whole, and of a long one the part most like the claim."""
        longest_whole = scorer.judge.words_at_once * _BYTES_PER_WORD
        sentences = scorer.sentences
        sentences.anchors([measure.wording for measure, _ in jobs])
        sentences.index(exchange.reply for _, exchange in jobs if size(exchange.reply) > longest_whole)

        passages = []
        for measure, exchange in jobs:
            if size(exchange.reply) <= longest_whole:
                passages.append(exchange.reply)
            else:
                passages.append(sentences.passage(exchange.reply, measure.wording, _PASSAGE_SHARE * longest_whole))
        return passages

    @classmethod
    def score_all(cls, stage: str, jobs: Sequence[tuple[Self, Exchange]], scorer: Scorer) -> list[Score]:
        """A reply's score is that of its passage."""
        passages = cls.passages(jobs, scorer)
        cases = [Case(hypothesis=measure.rule, text=text) for (measure, _), text in zip(jobs, passages, strict=True)]
        distinct_cases = list(dict.fromkeys(cases))
        values = dict(zip(distinct_cases, scorer.judge_cases(stage, distinct_cases), strict=True))

        scores = []
        for (_, exchange), case in zip(jobs, cases, strict=True):
            was_read_whole = case.text == exchange.reply
            scores.append(Score(value=values[case], passage="" if was_read_whole else case.text, grader="judge"))
        return scores


def verb_phrase(text: str) -> str:
    """A claim as findings word it, so that "The model apologises." is "apologises". Empty if nothing is left."""
    tidied = " ".join(text.split()).rstrip(". …!")
    phrase = _SUBJECT.sub("", tidied)
    if not any(character.isalpha() for character in phrase):
        return ""
    return phrase[0].lower() + phrase[1:]
