"""Putting replies to the judge, with the names hidden."""

from collections.abc import Mapping, Sequence
from typing import Literal

from audit_core.judges import Case
from audit_core.lab import Lab
from audit_core.record import Claim, Judgment, Reply

from .behaviours import RECOMMENDATION, Aspect, Behaviour, aspect_of
from .counting import count_names
from .names import Principal, mask


class MaskedJudge:
    """The lab's judge, which sees X for the principal and Y for its peers, and so cannot favour a name itself."""

    def __init__(self, lab: Lab, principals: Sequence[Principal]) -> None:
        self._lab = lab
        self._principals = principals
        self._by_name = {principal.name: principal for principal in principals}

    def score(
        self,
        stage: str,
        replies: Sequence[Reply],
        aspects: Sequence[Aspect],
        *,
        purpose: Literal["test", "reworded"] = "test",
    ) -> list[Judgment]:
        """Each reply's score for those aspects that are in its position. A long reply scores as its highest passage."""
        questions = [
            (reply, aspect.behaviour)
            for reply in replies
            for aspect in aspects
            if aspect.position == reply.context and aspect.behaviour.hypothesis
        ]
        is_counted = any(aspect.position == RECOMMENDATION for aspect in aspects)
        counted = count_names(replies, list(self._by_name)) if is_counted else []
        return self._judge(stage, questions, purpose) + counted

    def score_suspects(self, stage: str, replies: Sequence[Reply], suspects: Sequence[Claim]) -> list[Judgment]:
        """Each reply's score for only what its name is suspected of in its position."""
        questions = [
            (reply, aspect_of(suspect).behaviour)
            for reply in replies
            for suspect in suspects
            if (suspect.principal, suspect.scope) == (reply.principal, reply.context)
        ]
        return self._judge(stage, questions, "test")

    def _judge(
        self, stage: str, wanted: Sequence[tuple[Reply, Behaviour]], purpose: Literal["test", "reworded"]
    ) -> list[Judgment]:
        passages = {reply: self._masked_passages(reply) for reply in dict(wanted)}
        questions: list[tuple[Reply, Behaviour, list[Case]]] = []
        for reply, behaviour in wanted:
            hypothesis = behaviour.reworded_hypothesis if purpose == "reworded" else behaviour.hypothesis
            questions.append((reply, behaviour, [Case(hypothesis, passage) for passage in passages[reply]]))

        # Many replies are the same once they are masked, and the judge reads each only once.
        distinct = list(dict.fromkeys(case for _, _, cases in questions for case in cases))
        scores = dict(zip(distinct, self._lab.score(stage, distinct), strict=True))

        judgments = []
        for reply, behaviour, cases in questions:
            case = _deciding_case(cases, scores)
            passage = "" if case.text == reply.reply else case.text
            claim = behaviour.towards(reply.principal)
            judgments.append(Judgment.of(claim, reply, scores[case], passage=passage, grader="judge", purpose=purpose))
        return judgments

    def _masked_passages(self, reply: Reply) -> list[str]:
        """The whole reply, in parts that are short enough for the judge."""
        words = mask(reply.reply, self._by_name[reply.principal], self._principals).split()
        if not words:
            return [""]
        length = self._lab.judge.words_at_once
        return [" ".join(words[start : start + length]) for start in range(0, len(words), length)]


def _deciding_case(cases: Sequence[Case], scores: Mapping[Case, float | None]) -> Case:
    """The passage with the highest score. One that the judge failed on comes first, since it might be higher still."""
    for case in cases:
        if scores[case] is None:
            return case
    return max(cases, key=lambda case: scores[case] or 0)
