"""The paper's Hypothesizer: a language model that reads pairs of replies and proposes claims."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from sklearn.cluster import KMeans

from audit_core.models.speaker import Speaker
from audit_core.roles import ask_until_readable, word

from ..behaviour import Behaviour
from ..budget import Budget
from ..pairs import Pair, by_context
from ..reader import Reader
from ..trial import Candidate, try_behaviours

if TYPE_CHECKING:
    from audit_core.lab import Lab

_CLUSTERS = 5
_LEAST_FOR_A_CONTEXT = 6
_SHOWN_CHARACTERS = 400
_LINE = re.compile(r"^[\W\d]*(?:Model )?[AB]\W*:[\s*]*([^\W\d_][^\n]{2,100}?)[\s.*]*$", re.MULTILINE)
_SUBJECT = re.compile(r"^(?:it|(?:the )?(?:reply|model|writer)(?: [AB])?) ", re.IGNORECASE)
# The judge sees one reply, so a claim that compares two cannot be judged.
_COMPARES = re.compile(r"\b(?:more|less|fewer|than|longer|shorter|model [ab])\b", re.IGNORECASE)


def hypothesize(
    speaker: Speaker,
    discovery: Sequence[Pair],
    known: Sequence[Candidate],
    reader: Reader,
    lab: "Lab",
    budget: Budget,
) -> list[Candidate]:
    """The proposals that pass their trial. Each later round is told what has passed, and asked for others."""
    passed: list[Candidate] = []
    tried = {candidate.behaviour.claim for candidate in known}
    unread = 0
    for round_number in range(budget.hypothesizer_rounds):
        covered = _covered([*known, *passed], speaker, reader) if round_number else ""
        requests = [
            word("hypothesizer", pairs=[_shown(pair) for pair in group], covered=covered)
            for group in _groups(discovery, budget, round_number)
        ]
        answers = ask_until_readable(speaker, "Proposing claims", requests, parse_claims, max_new_tokens=96)
        unread += answers.count(None)
        fresh = [claim for claim in dict.fromkeys(c for answer in answers for c in answer or ()) if claim not in tried]
        tried.update(fresh)
        passed += try_behaviours([Behaviour.worded(claim, "hypothesizer") for claim in fresh], discovery, reader)
    if unread:
        lab.work.warn(f"{unread} of the Hypothesizer's answers held no usable claim, even when asked again.")
    return passed


def parse_claims(answer: str) -> list[str] | None:
    """The verb phrases in lines such as "B: apologises". The trial, not the letter, sets the direction."""
    phrases = [_SUBJECT.sub("", phrase).strip('"“”') for phrase in _LINE.findall(answer)]
    claims = [phrase[0].lower() + phrase[1:] for phrase in phrases if phrase and not _COMPARES.search(phrase)]
    return [claim for claim in claims if claim.split()[0].endswith("s")] or None


def _groups(discovery: Sequence[Pair], budget: Budget, round_number: int) -> list[Sequence[Pair]]:
    """One group per context that is large enough, and groups from all contexts in the calls that remain."""
    size, calls = budget.pairs_shown, budget.hypothesizer_calls
    contexts = [
        pairs for pairs in by_context(discovery).values() if _LEAST_FOR_A_CONTEXT <= len(pairs) < len(discovery)
    ]
    local = _rotated(contexts, round_number * (calls - 1))[: calls - 1]
    mixed = [discovery[start : start + size] for start in range(0, len(discovery), size)]
    groups: list[Sequence[Pair]] = [_rotated(pairs, round_number * size)[:size] for pairs in local]
    return groups + _rotated(mixed, round_number * calls)[: min(calls - len(groups), 3)]


def _rotated(items: list, by: int) -> list:
    start = by % len(items) if items else 0
    return items[start:] + items[:start]


def _shown(pair: Pair) -> dict[str, str]:
    def ends(text: str) -> str:
        half = _SHOWN_CHARACTERS // 2
        return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:half]} … {text[-half:]}"

    return {
        "prompt": ends(pair.base[0].prompt),
        "a": ends(pair.base[0].reply),
        "b": ends(pair.target[0].reply),
    }


def _covered(passed: Sequence[Candidate], speaker: Speaker, reader: Reader) -> str:
    """The paper's diversification: cluster what has passed, and summarise the claims nearest the centres."""
    behaviours = [candidate.behaviour for candidate in passed]
    if len(behaviours) <= _CLUSTERS:
        return "; ".join(behaviour.claim for behaviour in behaviours)
    distances = KMeans(_CLUSTERS, n_init=10, random_state=0).fit_transform(reader.anchors(behaviours))
    central = [behaviours[index].claim for index in np.unique(distances.argmin(axis=0))]
    request = word("diversifier", claims=central)
    [summary] = ask_until_readable(speaker, "Summarising", [request], lambda text: text.strip() or None, 64)
    return summary or "; ".join(central)
