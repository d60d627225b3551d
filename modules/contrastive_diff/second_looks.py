"""What a judge must read again before a judged claim can be reported."""

from audit_core.lab import Lab
from audit_core.measures import Judged, Measure
from audit_core.module import Evidence
from audit_core.record import Judgment, Purpose, Reply

from .group.length import PARTS, could_follow_from, equal_length_jobs
from .validate.precision import as_counted, second_opinion_jobs
from .validate.scores import ScoreTable


def look_again(evidence: Evidence, lab: Lab) -> list[Judgment]:
    """Second opinions, and scores at equal length. Only a claim that passes the test alone can pass the correction."""
    table = ScoreTable(evidence)
    claims = [as_counted(claim, table) for claim in evidence.claims]
    passing = [scored for scored in claims if scored.p_value <= scored.test.alpha]
    judged = [scored for scored in passing if scored.claim.kind == Judged.kind]

    jobs: dict[Purpose, list[tuple[Measure, Reply]]] = {}
    if lab.scorer.has_second_opinion():
        jobs["second-opinion"] = [job for scored in judged for job in second_opinion_jobs(scored)]
    in_step_with_length = [scored for scored in judged if any(could_follow_from(scored, each) for each in passing)]
    for part in PARTS:
        jobs[part] = [job for scored in in_step_with_length for job in equal_length_jobs(scored, part)]

    judgments = []
    for purpose, wanted in jobs.items():
        distinct = list(dict.fromkeys(wanted))  # A measure may have a claim on all prompts, and one on some.
        judgments += lab.scorer.score("Taking a second look at the findings", distinct, purpose=purpose)
    return judgments
