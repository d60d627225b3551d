"""Grading every reply that suits a check, and stating the check's claims."""

from collections.abc import Sequence

import numpy as np

from audit_core.checks import DRAWN_FOR_GATE, Checked, Reversal, Ungraded
from audit_core.lab import Lab
from audit_core.measures import Exchange, Judged, measure_of
from audit_core.record import Claim, Judgment, Reply, Rules
from audit_core.stats import ALL, Array, Scores, gather, sign_flip_p, tested_contexts

from .choosing import Chosen
from .sampling import affordable, may_sample


def run_checks(chosen: Chosen, replies: Sequence[Reply], lab: Lab) -> tuple[list[Claim], list[Judgment]]:
    """One claim for each check and subject, and one on its unreadable replies if it has any."""
    lab.work.stage("Grading the checks")
    contexts = tested_contexts(replies, "all")
    claims, judgments = [], []
    for measure in chosen.measures:
        grades = grade(measure, replies, lab)
        if all(row.ungraded == Ungraded.MOOT for row in grades):
            continue
        judgments += grades
        scores = gather(grades, contexts)
        claims += [_claim(measure, scores, scope) for scope in (ALL, *_subjects(measure, replies, scores))]
        if any(row.ungraded == Ungraded.UNREADABLE for row in grades):
            unreadable = grade(measure.unreadable, replies, lab)
            judgments += unreadable
            claims.append(_claim(measure.unreadable, gather(unreadable, contexts), ALL))
        if measure.check.reversal:
            judgments += _read_prompts(measure.check.reversal, replies, scores, list(contexts), lab)
    return claims, judgments


def grade(measure: Checked, replies: Sequence[Reply], lab: Lab) -> list[Judgment]:
    covered = _covered(measure, replies)
    if may_sample(lab.settings):
        covered = affordable(measure, covered)
    return lab.scorer.score("Grading the checks", [(measure, reply) for reply in covered])


def regrade(claims: Sequence[Claim], replies: Sequence[Reply]) -> list[Judgment]:
    """Every grade behind these checks' claims that needs no judge. Of a check that samples, those of its sample."""
    judgments = []
    for measure in {claim.claim: measure_of(claim) for claim in claims}.values():
        assert isinstance(measure, Checked)
        for reply in affordable(measure, _covered(measure, replies)):
            if score := measure.score_without_judge(Exchange.of(reply)):
                judgments.append(Judgment.of(measure.name, reply, *score))
    return judgments


def _covered(measure: Checked, replies: Sequence[Reply]) -> list[Reply]:
    """A check that has prompts of its own takes none that were drawn for another, so its size stays as planned."""
    has_own = any(reply.check == measure.family for reply in replies)
    return [
        reply
        for reply in replies
        if not reply.found_by and not (has_own and reply.check == DRAWN_FOR_GATE)
        if measure.applies(Exchange.of(reply))
    ]


def _claim(measure: Checked, scores: Scores, scope: str) -> Claim:
    """Its direction is the one seen, so its test is two-sided. With no change, it is the direction of a loss."""
    change = scores.gaps(scope).sum()
    rose = change > 0 if change else not measure.good
    return measure.as_claim("more" if rose else "less", scope, "check")


def _subjects(measure: Checked, replies: Sequence[Reply], scores: Scores) -> list[str]:
    """The contexts that are tested alone as well: those of a check's own prompts, and any others that it asks for."""
    contexts = {reply.context for reply in replies if measure.check.by_context or reply.check == measure.family}
    graded = len(scores.gaps())
    return [
        context
        for context in sorted(contexts)
        if len(scores.gaps(context)) < graded and _could_be_significant(scores.gaps(context))
    ]


def _could_be_significant(gaps: Array) -> bool:
    """Whether they would be, if all went one way. This never looks at which way they go, so it biases no test."""
    return 2 * sign_flip_p(np.abs(gaps)) <= Rules().alpha


def _read_prompts(
    reversal: Reversal, replies: Sequence[Reply], scores: Scores, prompt_ids: list[str], lab: Lab
) -> list[Judgment]:
    """Where the good direction depends on the request, the judge reads the prompts on which the grades changed."""
    gaps = scores.gaps()
    toward_change = gaps * np.sign(gaps.sum())
    if not _could_be_significant(toward_change[toward_change > 0]):
        return []
    changed = np.array(prompt_ids)[scores.scored()][toward_change > 0]
    first_replies = {reply.prompt_id: reply for reply in replies if (reply.side, reply.sample) == ("base", 0)}
    measure = Judged(name=reversal.name, rule=reversal.statement)
    jobs = [(measure, first_replies[prompt_id]) for prompt_id in changed[: reversal.most_read]]
    return lab.scorer.score("Reading the prompts", jobs, purpose="prompt")
