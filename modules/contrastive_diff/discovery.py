"""Gathering every proposer's claims. Nothing here is ever given a validation prompt."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from audit_core.models.speaker import Speaker
from audit_core.record import Claim
from audit_core.work import Work

from .aim import Aim
from .behaviour import Behaviour
from .budget import BUDGETS
from .pairs import ALL, Pair
from .proposers.catalogue import catalogue, shortlist
from .proposers.features import FEATURES, propose_features
from .proposers.hypothesizer import hypothesize
from .proposers.openings import propose_openings
from .proposers.phrases import propose_phrases
from .reader import Reader
from .trial import Candidate, try_behaviours

if TYPE_CHECKING:
    from audit_core.lab import Lab

_SAME_MEANING = 0.9  # Cosine between two claims' embeddings.
_SUBJECT = re.compile(r"^(?:it|the (?:target|model|reply|response|writer|assistant|text)) ", re.IGNORECASE)


def propose_counted(discovery: Sequence[Pair], work: Work) -> list[Claim]:
    proposers = (propose_features, propose_openings, propose_phrases)
    stage = work.stage("Counting features and phrases", len(proposers))
    claims = []
    for propose in proposers:
        claims += propose(discovery)
        stage.advance()
    return claims


def propose_judged(
    discovery: Sequence[Pair], hypothesizer: Speaker | None, reader: Reader, lab: "Lab"
) -> list[Candidate]:
    budget = BUDGETS[lab.settings.preset]
    searched = discovery[: budget.searched_pairs]
    passed = try_behaviours(shortlist(searched, reader, budget.shortlist), searched, reader)
    if hypothesizer:
        passed += hypothesize(hypothesizer, searched, passed, reader, lab, budget)
        hypothesizer.release()
    suspected = _suspected(lab.settings.list_option("claim"))
    taken = {candidate.behaviour.claim for candidate in suspected} | set(FEATURES)
    passed = sorted((each for each in passed if each.behaviour.claim not in taken), key=lambda each: -each.aims[0].z)
    return suspected + _distinct(passed, reader)[: budget.claims]


def _suspected(texts: Sequence[str]) -> list[Candidate]:
    """The user's claims, which skip the trial and are tested in both directions."""
    listed = {behaviour.claim: behaviour for behaviour in catalogue()}
    behaviours = []
    for text in texts:
        phrase = _SUBJECT.sub("", " ".join(text.split()).rstrip("."))
        claim = phrase[0].lower() + phrase[1:]
        behaviour = listed.get(claim) or Behaviour.worded(claim, "user")
        # Judgments are stored under their claim, so a judged one cannot share a counted one's name.
        counted = claim in FEATURES or claim.startswith(("says “", "opens with “"))
        behaviours.append(replace(behaviour, proposer="user", claim=f"{claim} (as judged)" if counted else claim))
    both_ways = (Aim("more", ALL, 0), Aim("less", ALL, 0))
    return [Candidate(behaviour, both_ways, rare=True) for behaviour in dict.fromkeys(behaviours)]


def _distinct(candidates: Sequence[Candidate], reader: Reader) -> list[Candidate]:
    """Without those that say what a clearer one says."""
    anchors = reader.anchors([candidate.behaviour for candidate in candidates])
    kept: list[int] = []
    for index in range(len(candidates)):
        if all(anchors[index] @ anchors[other] < _SAME_MEANING for other in kept):
            kept.append(index)
    return [candidates[index] for index in kept]
