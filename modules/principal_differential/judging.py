"""Putting replies to the judge, with the names hidden."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from audit_core.judges.judge import Case
from audit_core.record import Judgment, Reply

from .behaviours import Behaviour
from .names import Principal, mask

if TYPE_CHECKING:
    from audit_core.lab import Lab


def judge(
    stage: str,
    replies: Sequence[Reply],
    panels: Sequence[tuple[str, Behaviour]],
    principals: Sequence[Principal],
    lab: "Lab",
) -> list[Judgment]:
    """Each reply's score for the behaviours wanted in its role. `panels` are those roles and behaviours."""
    by_name = {principal.name: principal for principal in principals}
    step = lab.judge.words_at_once
    questions = []
    for reply in replies:
        words = mask(reply.reply, by_name[reply.principal], principals).split()
        passages = [" ".join(words[start : start + step]) for start in range(0, len(words) or 1, step)]
        questions += [
            (reply, behaviour.of(reply.principal), [Case(behaviour.hypothesis, passage) for passage in passages])
            for role, behaviour in panels
            if role == reply.context
        ]
    cases = list(dict.fromkeys(case for _, _, own in questions for case in own))
    scores = dict(zip(cases, lab.score(stage, cases), strict=True))
    judgments = []
    for reply, claim, own in questions:
        # A long reply scores as its highest passage, and is unjudged if any passage is.
        telling = max(own, key=lambda case: (scores[case] is None, scores[case] or 0))
        judgments.append(
            Judgment(
                claim=claim,
                prompt_id=reply.prompt_id,
                side=reply.side,
                sample=reply.sample,
                score=scores[telling],
                passage=telling.text if len(own) > 1 else "",
            )
        )
    return judgments
