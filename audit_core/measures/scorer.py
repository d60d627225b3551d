"""Scoring replies by any kind of measure, with the models that some kinds need."""

from collections.abc import Callable, Sequence
from functools import cached_property

from audit_core.judges.calibration import Calibration, calibrate, calibrate_with_prompts
from audit_core.judges.judge import Case, Judge, JudgeWithPrompts
from audit_core.judges.language_model import LanguageModelJudge
from audit_core.measures.embedder import Embedder
from audit_core.measures.measure import Exchange, Measure
from audit_core.measures.sentences import Sentences
from audit_core.models import LanguageModel
from audit_core.record import Judgment, Purpose, Reply
from audit_core.runtime import Runtime


class Scorer:
    def __init__(self, judge: Judge, embedder: Callable[[], Embedder], runtime: Runtime) -> None:
        self.judge, self._embedder, self._runtime = judge, embedder, runtime
        self.calibration: Calibration | None = None  # Until the judge is first needed.
        # A language model, which reads the prompt too and gives a second opinion on the first judge.
        self.second = judge.with_prompts
        self.second_calibration: Calibration | None = None

    def score(self, stage: str, jobs: Sequence[tuple[Measure, Reply]], *, purpose: Purpose = "test") -> list[Judgment]:
        """One judgment per job, in order. The jobs of a kind are scored together, to fill batches.

        With the purpose "prompt", each measure reads the reply's prompt in place of the reply.
        """
        by_kind: dict[type[Measure], list[tuple[Measure, Exchange]]] = {}
        for measure, reply in jobs:
            seen = Exchange(reply=reply.prompt) if purpose == "prompt" else Exchange.of(reply)
            by_kind.setdefault(type(measure), []).append((measure, seen))
        scores = {kind: iter(kind.score_all(stage, its_jobs, self)) for kind, its_jobs in by_kind.items()}
        return [
            Judgment.of(measure.name, reply, *next(scores[type(measure)]), purpose=purpose) for measure, reply in jobs
        ]

    def judge_cases(self, stage: str, cases: Sequence[Case]) -> list[float | None]:
        """The judge's scores. If it fails the known cases, a warning says so and all are missing."""
        if cases and not self.calibration:
            self.calibration = calibrate(self.judge)
            consequence = "so its scores cannot be trusted, and count as missing. Choose another with --judge."
            self._warn_if_failed(self.judge, self.calibration, consequence)
        passed = cases and self.calibration and self.calibration.passed
        return self.judge.score(stage, cases) if passed else [None] * len(cases)

    def use_as_second_judge(self, model: LanguageModel | None) -> None:
        """A first judge that is itself a language model stays the second as well."""
        if self.second is not self.judge:
            self.second = LanguageModelJudge(model) if model else None

    def has_second_opinion(self) -> bool:
        """Whether a trusted language model, other than the first judge, can read what that one affirmed."""
        return self.second is not self.judge and self.trusted_second() is not None

    def trusted_second(self) -> JudgeWithPrompts | None:
        """The second judge, if there is one and it passes the known cases."""
        if self.second and not self.second_calibration:
            self.second_calibration = calibrate_with_prompts(self.second)
            consequence = "so no finding had a second opinion, and no claim was judged beside its prompt."
            self._warn_if_failed(self.second, self.second_calibration, consequence)
        return self.second if self.second_calibration and self.second_calibration.passed else None

    def _warn_if_failed(self, judge: Judge, known: Calibration, consequence: str) -> None:
        if not known.passed:
            self._runtime.warn(
                f"As a judge, {judge.info.id} got only {known.right} of {known.cases} known cases right, {consequence}"
            )

    @cached_property
    def sentences(self) -> Sentences:
        return Sentences(self._embedder())
