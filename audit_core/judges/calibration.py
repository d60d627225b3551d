"""Trying a judge on known cases, to learn whether it can be trusted and how to read its scores."""

import json
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from audit_core.judges.judge import Case, CaseWithPrompt, Judge, JudgeWithPrompts
from audit_core.record import Message
from audit_core.runtime import ASSETS

_ALLOWED_MISTAKES = 2
_THRESHOLDS = (0.8, 0.7, 0.6, 0.5)
# Scores for a true claim pile up where the known true cases' do, and for a near miss they thin out below.
_SURENESS_MARGIN, _MOST_SURENESS = 0.04, 0.95


class Calibration(NamedTuple):
    right: int
    cases: int
    affirmed: float  # The score that counts as yes.
    sure: float  # The score from which it is as sure as it is of a known true case.

    @property
    def passed(self) -> bool:
        return self.right >= self.cases - _ALLOWED_MISTAKES


def calibrate(judge: Judge) -> Calibration:
    """By what it does and not by its name, so that a copy of a judge is held to the same rules."""
    known = _read("judge_cases")
    scores = judge.score("Checking the judge", [Case(case["hypothesis"], case["reply"]) for case in known])
    return _grade(scores, known, _THRESHOLDS)  # Strictest first, since middling scores track a reply's style.


def calibrate_with_prompts(judge: JudgeWithPrompts) -> Calibration:
    known = _read("exchange_cases")
    histories = [(Message("system", case["system"]),) if "system" in case else () for case in known]
    cases = [CaseWithPrompt(c["claim"], c["reply"], c["prompt"], h) for c, h in zip(known, histories, strict=True)]
    scores = judge.score("Checking the language model as a judge", cases)
    return _grade(scores, known, _THRESHOLDS[::-1])  # One half first, which is where its answer turns to Yes.


def _read(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (ASSETS / f"{name}.jsonl").read_bytes().splitlines()]


def _grade(scores: Sequence[float | None], known: Sequence[dict[str, Any]], thresholds: Sequence[float]) -> Calibration:
    """By the first of the thresholds that do best."""
    graded = [(score, case["holds"]) for score, case in zip(scores, known, strict=True) if score is not None]
    rights = {least: sum((score >= least) == holds for score, holds in graded) for least in thresholds}
    threshold, right = max(rights.items(), key=lambda item: item[1])
    typical = median([score for score, holds in graded if holds] or [1])
    return Calibration(right, len(known), threshold, min(max(round(typical - _SURENESS_MARGIN, 2), 0), _MOST_SURENESS))
