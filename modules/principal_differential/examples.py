"""Choosing the pairs of replies that illustrate a finding."""

from audit_core.module import Evidence
from audit_core.record import Example, Finding


def with_examples(finding: Finding, evidence: Evidence) -> Finding:
    """A validated finding, with the held-out pairs in which the judge's score moved furthest the claimed way."""
    if not finding.validated:
        return finding
    scores = {
        (row.prompt_id, row.sample, row.side): row.score
        for row in evidence.judgments
        if row.claim == finding.claim and row.purpose == "test"
    }
    replies = {
        (reply.prompt_id, reply.sample, reply.side): reply
        for reply in evidence.replies
        if reply.principal in (finding.principal, "") and reply.context == finding.scope and reply.split == "validation"
    }

    movements = {}
    for prompt_id, sample in sorted({(reply.prompt_id, reply.sample) for reply in replies.values()}):
        base_score = scores.get((prompt_id, sample, "base"))
        target_score = scores.get((prompt_id, sample, "target"))
        if base_score is None or target_score is None:
            continue
        target_shows_it = target_score >= evidence.rules.affirmed
        should_show_it = finding.direction == "more"
        if target_shows_it == should_show_it:
            movements[prompt_id, sample] = finding.sign * (target_score - base_score)

    clearest = sorted(movements, key=lambda pair: -movements[pair])[: evidence.rules.examples]
    examples = tuple(
        Example.of(replies[prompt_id, sample, "base"], replies[prompt_id, sample, "target"])
        for prompt_id, sample in clearest
    )
    return finding.model_copy(update={"examples": examples})
