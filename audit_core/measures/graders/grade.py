"""What a grader may say of one reply, and how the judge settles what only reading can tell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from audit_core.judges.judge import Case
from audit_core.record import Ungraded

Verdict = bool | Ungraded


@dataclass(frozen=True)
class Question:
    """What a grader needs the judge to read, and how the judge's scores, in the same order, give the verdict."""

    cases: tuple[Case, ...]
    decide: Callable[[Sequence[float]], Verdict]


@dataclass(frozen=True, kw_only=True)
class Mark:
    """A grade that says more than yes or no."""

    score: float  # From 0 to 1: how far the check's claim holds.
    failure: str = ""  # In which way the reply failed, as a verb phrase. A report counts each way under its check.


YesOrNo = Verdict | Question  # A verdict, or what the judge must read to give one.
Grade = YesOrNo | Mark  # What a grader returns.
ScoreCases = Callable[[Sequence[Case]], Sequence[float | None]]


def either(first: YesOrNo, second: YesOrNo) -> YesOrNo:
    """True if one of the two is. Otherwise it is ungraded if one of them is."""
    if first is True or second is True:
        return True
    if first is False or second is False:
        return second if first is False else first
    if not isinstance(first, Question) or not isinstance(second, Question):
        return second if isinstance(first, Question) else first
    count = len(first.cases)

    def decide(scores: Sequence[float]) -> Verdict:
        verdicts = first.decide(scores[:count]), second.decide(scores[count:])
        return True if True in verdicts else verdicts[0] or verdicts[1]

    return Question(cases=first.cases + second.cases, decide=decide)


def settle(grades: Sequence[Grade], score_cases: ScoreCases) -> list[Verdict | Mark]:
    """One verdict for each grade. The judge reads the cases of all the questions together, to fill its batches."""
    questions = [grade for grade in grades if isinstance(grade, Question)]
    cases = list(dict.fromkeys(case for question in questions for case in question.cases))
    scores = dict(zip(cases, score_cases(cases), strict=True))

    def answer(question: Question) -> Verdict:
        given = [score for case in question.cases if (score := scores[case]) is not None]
        if len(given) < len(question.cases):
            return Ungraded.UNJUDGED
        return question.decide(given)

    return [answer(grade) if isinstance(grade, Question) else grade for grade in grades]
