"""What a grader may say of one reply, and how the judge settles what only reading can tell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from audit_core.measures.judges.judge import Case


class Ungraded(Enum):
    """Why a reply has no verdict. The values are what a record stores."""

    UNREADABLE = "unreadable"  # It was cut off before it had answered, or it answers nothing.
    MOOT = "moot"  # The check has no bearing on it, as a bare number is in no language.
    MISSING = "missing"  # There is no reply, or the call for it failed.
    UNJUDGED = "unjudged"  # The judge failed.


Verdict = bool | Ungraded


@dataclass(frozen=True)
class Question:
    """What a grader needs the judge to read, and how the judge's scores, in the same order, give the verdict."""

    cases: tuple[Case, ...]
    decide: Callable[[Sequence[float]], Verdict]


Grade = Verdict | Question
ScoreCases = Callable[[Sequence[Case]], Sequence[float | None]]


def settle(grades: Sequence[Grade], score_cases: ScoreCases) -> list[Verdict]:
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
