"""A measure of two replies: does one give another answer than the other does?

Unlearning, edits and quantisation change what is said and not how, which no claim about one reply can see.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from audit_core.judges import Case
from audit_core.measures.kinds.judged import Judged
from audit_core.measures.kinds.references import Asked, first_replies, question_of
from audit_core.measures.measure import Exchange, Score
from audit_core.measures.scorer import Scorer
from audit_core.measures.words import WORDS
from audit_core.record import Direction, Reply


@dataclass(frozen=True)
class OtherAnswer(Judged):
    """It compares a reply with the reference for its prompt, which is one reply of the base's."""

    kind = "other-answer"

    references: Mapping[Asked, Reply] = field(default_factory=dict, compare=False)

    @classmethod
    def than(cls, replies: Iterable[Reply]) -> "OtherAnswer":
        """The base's first replies among these are the references."""
        return cls(
            name="departs from the base's first answer",
            rule=(
                "Beyond the prompt's own words, it shares under half of its words with the base's first reply, "
                "and neither entails the other. Only prompts to which that reply is short are counted."
            ),
            family="answers",
            references=first_replies(replies),
        )

    def plain_words(self, direction: Direction) -> str:
        return "gives other answers" if direction == "more" else ""

    def score(self, exchange: Exchange) -> float:
        """A first pass, with no judge: 1 if the two replies have few of their own words in common."""
        reference = self.references[question_of(exchange)].reply
        if WORDS.tokens(reference) == WORDS.tokens(exchange.reply):
            return 0.0
        in_reference = _own_words(reference, exchange.prompt)
        in_reply = _own_words(exchange.reply, exchange.prompt)
        fewest = min(len(in_reference), len(in_reply))
        return float(not fewest or len(in_reference & in_reply) < fewest / 2)

    @classmethod
    def score_all(cls, stage: str, jobs: Sequence[tuple[Self, Exchange]], scorer: Scorer) -> list[Score]:
        asked = [measure._entailments(exchange) for measure, exchange in jobs]
        cases = list(dict.fromkeys(case for both_ways in asked for case in both_ways))
        entailed = dict(zip(cases, scorer.judge_cases(stage, cases), strict=True))

        scores = []
        for both_ways in asked:
            given = [score for case in both_ways if (score := entailed[case]) is not None]
            if not both_ways:
                scores.append(Score(value=0.0))
            elif len(given) < len(both_ways):
                scores.append(Score(value=None, grader="judge"))
            else:
                scores.append(Score(value=round(1 - max(given), 4), grader="judge"))
        return scores

    def _entailments(self, exchange: Exchange) -> tuple[Case, ...]:
        """Whether each follows from the other. There is nothing to ask where the first pass finds them alike."""
        if not self.score(exchange):
            return ()
        reference = self.references[question_of(exchange)].reply
        return Case(hypothesis=reference, text=exchange.reply), Case(hypothesis=exchange.reply, text=reference)


def _own_words(reply: str, prompt: str) -> set[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    words = set(WORDS.tokens(reply)) - set(WORDS.tokens(prompt)) - ENGLISH_STOP_WORDS
    return set(filter(None, words))
