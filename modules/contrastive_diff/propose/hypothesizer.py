"""The paper's Hypothesizer: a language model that reads pairs of replies and says how they differ."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from audit_core.lab import Lab
from audit_core.measures import Judged
from audit_core.models import ChatRequest, Decoding, LanguageModel, as_request, write_request

from ..rules import DiffRules
from .claim_wording import parse_claims
from .groups import Group

# One for each form of the question. Begun for it, an answer can only say what one side does.
_OPENINGS = ("{}", "Each of {}'s replies", "Whatever the topic, {} always")
_DECODING = Decoding(max_new_tokens=18, temperature=0.8)


def hypothesize(model: LanguageModel, groups: Sequence[Group], lab: Lab, rules: DiffRules) -> list[Judged]:
    """Distinct proposals, those that most answers agree with first. A poor one only costs a trial."""
    requests = [request for group in groups for request in _requests(group)]
    votes: Counter[str] = Counter()
    for answer in model.complete("Proposing claims", requests, _DECODING):
        votes.update(parse_claims(answer.text, finished=answer.finish_reason == "stop"))
    if not votes:
        if groups:
            lab.work.warn("The Hypothesizer's answers held no usable claim.")
        return []

    proposals = [Judged.worded(claim) for claim in votes]
    vectors = lab.scorer.sentences.anchors([proposal.wording for proposal in proposals])
    likeness = vectors @ vectors.T
    # Cubing lets a few answers that say nearly the same outweigh many that are only on the same topic.
    support = likeness**3 @ np.array(list(votes.values()))
    kept: list[int] = []
    for index in np.argsort(-support, kind="stable"):
        if not (likeness[index, kept] >= rules.same_meaning).any():
            kept.append(index)
    return [proposals[index] for index in kept]


def _requests(group: Group) -> Iterator[ChatRequest]:
    """Each form of the question: twice about the group's own side, and once about the other."""
    own, other = ("B", "A") if group.about == "target" else ("A", "B")
    for who, against, sample in ((own, other, 0), (own, other, 1), (other, own, 0)):
        for form, template in enumerate(_OPENINGS):
            opening = template.format(who)
            text = write_request("hypothesizer", pairs=group.pairs, who=who, other=against, form=form, opening=opening)
            yield as_request(text, sample, opening)
