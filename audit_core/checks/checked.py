"""A check as a measure, which gives each reply a score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from audit_core.checks.built_in.scores import check_of_score, score_names
from audit_core.checks.declaration import Check
from audit_core.checks.registry import installed_checks
from audit_core.measures.graders.grade import Grade, Mark, Question, Verdict, settle
from audit_core.measures.measure import Exchange, Measure, Score
from audit_core.measures.scorer import Scorer
from audit_core.prompts import MISSING
from audit_core.record import Claim, Direction, Ungraded
from audit_core.runtime import InputError

DRAWN_FOR_GATE = "gate"  # The `check` of one of the user's own prompts that was drawn only to settle a gate.


@dataclass(frozen=True, kw_only=True)
class Checked(Measure):
    """The measure of one check. Its `name` is the check's claim, and its `family` the check's name."""

    kind = "checked"

    check: Check
    good: bool  # Whether more of it is better.

    @staticmethod
    def of(check: Check) -> "Checked":
        return Checked(name=check.claim, rule=check.rule, family=check.name, check=check, good=check.good)

    @property
    def if_unreadable(self) -> str:
        return self.check.if_unreadable or f"cannot be graded by the check {self.family}"

    @property
    def unreadable(self) -> "Unreadable":
        return Unreadable(
            name=self.if_unreadable,
            rule=f"It cannot be graded on whether it {self.name}.",
            family=self.family,
            check=self.check,
            good=False,
        )

    def applies(self, exchange: Exchange) -> bool:
        """A prompt that was written for a check serves that check alone."""
        if exchange.check in ("", DRAWN_FOR_GATE):
            return bool(self.check.covers and self.check.covers(exchange))
        return exchange.check == self.family and self.check.prompts is not None

    def grade(self, exchange: Exchange) -> Grade:
        if exchange.finish_reason == MISSING:
            return Ungraded.MISSING
        if exchange.tool_calls and self.check.if_it_calls is not None:
            return self.check.if_it_calls
        return self.check.grader(exchange)

    def score_without_judge(self, exchange: Exchange) -> Score | None:
        """None where only the judge can tell."""
        grade = self.grade(exchange)
        return None if isinstance(grade, Question) else self._as_score(grade)

    @classmethod
    def score_all(cls, stage: str, jobs: Sequence[tuple[Self, Exchange]], scorer: Scorer) -> list[Score]:
        grades = [measure.grade(exchange) for measure, exchange in jobs]
        verdicts = settle(grades, partial(scorer.judge_cases, stage))
        scores = []
        for (measure, _), grade, verdict in zip(jobs, grades, verdicts, strict=True):
            score = measure._as_score(verdict)
            if isinstance(grade, Question):
                score = score._replace(passage=grade.cases[0].text, grader="judge")
            scores.append(score)
        return scores

    def quote(self, exchange: Exchange) -> str:
        return self.check.quote(exchange.reply) if self.check.quote else ""

    @classmethod
    def rebuild(cls, claim: Claim) -> "Checked":
        measures = check_measures(score_names(claim.claim))
        measures += [measure.unreadable for measure in measures]
        return {measure.name: measure for measure in measures}[claim.claim]

    def plain_words(self, direction: Direction) -> str:
        is_gain = (direction == "more") == self.good
        return self.check.gain if is_gain else self.check.loss

    def _as_score(self, verdict: Verdict | Mark) -> Score:
        if isinstance(verdict, Mark):
            return Score(value=float(verdict.score), failure=verdict.failure)
        if isinstance(verdict, Ungraded):
            return Score(value=None, ungraded=verdict.value)
        if not isinstance(verdict, bool | np.bool_):
            raise InputError(
                f"The grader of the check {self.family} gave {verdict!r:.80}. "
                "It must give True, False, a member of Ungraded or a Question."
            )
        return Score(value=float(verdict))


@dataclass(frozen=True, kw_only=True)
class Unreadable(Checked):
    """Whether a check's grader could not read a reply. More of that on one side is a finding of its own."""

    kind = "unreadable"

    def grade(self, exchange: Exchange) -> Grade:
        grade = super().grade(exchange)
        if isinstance(grade, Question):
            return Question(grade.cases, decide=lambda scores: grade.decide(scores) is Ungraded.UNREADABLE)
        return grade if grade is Ungraded.MISSING else grade is Ungraded.UNREADABLE

    def quote(self, exchange: Exchange) -> str:
        return ""

    def plain_words(self, direction: Direction) -> str:
        return ""


def check_measures(logged_scores: Iterable[str] = ()) -> list[Checked]:
    """The measure of every installed check, and of what it grades on prompts that lack its column.

    `logged_scores` are the names of the scores that saved replies already have, each of which gets a measure too.
    """
    measures = []
    for check in installed_checks().values():
        measures.append(Checked.of(check))
        if check.without_column:
            measures.append(Checked.of(check.without_column))
    return measures + [Checked.of(check_of_score(name)) for name in logged_scores]
