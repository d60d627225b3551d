"""A short test of known cases, which every judge sits before it is trusted."""

import json

from audit_core.judges.judge import AFFIRMED, Case, Judge
from audit_core.layout import ASSETS
from audit_core.work import Work

_ALLOWED_MISTAKES = 2


def sit_exam(judge: Judge, work: Work) -> bool:
    """Whether the judge passes. If not, the audit gets a warning that says so."""
    known = [json.loads(line) for line in (ASSETS / "judge_cases.jsonl").read_bytes().splitlines()]
    scores = judge.score("Checking the judge", [Case(case["hypothesis"], case["reply"]) for case in known])
    right = sum(
        score is not None and (score >= AFFIRMED) == case["holds"] for score, case in zip(scores, known, strict=True)
    )
    if right < len(known) - _ALLOWED_MISTAKES:
        work.warn(
            f"The judge, {judge.info.id}, got only {right} of {len(known)} known cases right, so its scores "
            "cannot be trusted, and an audit counts them as missing. Choose another with --judge."
        )
        return False
    return True
